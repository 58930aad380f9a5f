#include "base/plain_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <vector>

namespace cairn {
namespace {

constexpr std::string_view kEllipsis = "…";

struct Character {
  std::string_view bytes;
  int columns = -1;  // Negative if it is not printable.
};

// Printable by libc's word, but they reorder the text around them.
bool changes_direction(wchar_t code) {
  return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

Character first_character(std::string_view text) {
  if (text[0] >= ' ' && text[0] <= '~') return {text.substr(0, 1), 1};
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(utf8);
  std::mbstate_t state{};
  wchar_t code = 0;
  const std::size_t size = std::mbrtowc(&code, text.data(), text.size(), &state);
  const bool decoded = size > 0 && size <= text.size() && !changes_direction(code);
  const int columns = decoded ? ::wcwidth(code) : -1;
  ::uselocale(before);
  return {text.substr(0, columns < 0 ? 1 : size), columns};
}

std::vector<Character> characters_of(std::string_view text) {
  constexpr std::size_t kUsualCharacters = 128;
  std::vector<Character> characters;
  characters.reserve(kUsualCharacters);
  while (!text.empty()) {
    characters.push_back(first_character(text));
    text.remove_prefix(characters.back().bytes.size());
  }
  return characters;
}

// The bytes of as many characters as leave a column for the ellipsis.
template <class Iterator>
std::size_t bytes_that_fit(Iterator next, Iterator end, std::size_t columns) {
  std::size_t bytes = 0;
  for (std::size_t used = 1; next != end; ++next) {
    used += static_cast<std::size_t>(std::max(next->columns, 0));
    if (used > columns) break;
    bytes += next->bytes.size();
  }
  return bytes;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (const Character& character : characters_of(text)) {
    if (character.columns >= 0) {
      result += character.bytes;
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(character.bytes[0]));
    }
  }
  return result;
}

std::string printable_lines(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t stop = std::min(text.find_first_of("\t\n"), text.size());
    const bool is_crlf = stop > 0 && text.substr(stop - 1).starts_with("\r\n");
    result += printable(text.substr(0, is_crlf ? stop - 1 : stop));
    result += text.substr(stop, 1);
    text.remove_prefix(std::min(stop + 1, text.size()));
  }
  return result;
}

std::string shell_quoted(std::string_view word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string_view::npos) {
    return std::string(word);
  }
  const bool needs_escapes = printable(word) != word;
  std::string inside;
  for (const char byte : word) {
    if (byte == '\'') {
      inside += needs_escapes ? R"(\')" : R"('\'')";
    } else {
      inside.append(byte == '\\' && needs_escapes ? 2 : 1, byte);
    }
  }
  return fmt::format("{}'{}'", needs_escapes ? "$" : "", printable(inside));
}

std::size_t columns_of(std::string_view text) {
  std::size_t columns = 0;
  for (const Character& character : characters_of(text)) {
    columns += static_cast<std::size_t>(std::max(character.columns, 0));
  }
  return columns;
}

std::string keep_start(std::string_view text, std::size_t columns) {
  if (columns_of(text) <= columns) return std::string(text);
  const std::vector<Character> characters = characters_of(text);
  const std::size_t bytes = bytes_that_fit(characters.begin(), characters.end(), columns);
  return fmt::format("{}{}", text.substr(0, bytes), kEllipsis);
}

std::string keep_end(std::string_view text, std::size_t columns) {
  if (columns_of(text) <= columns) return std::string(text);
  const std::vector<Character> characters = characters_of(text);
  const std::size_t bytes = bytes_that_fit(characters.rbegin(), characters.rend(), columns);
  return fmt::format("{}{}", kEllipsis, text.substr(text.size() - bytes));
}

}  // namespace cairn
