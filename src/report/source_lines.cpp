#include "report/source_lines.h"

#include <algorithm>
#include <fstream>

#include "base/plain_text.h"

namespace cairn {
namespace {

constexpr std::uint64_t kLinesAround = 4;
constexpr std::size_t kMostLineColumns = 200;
constexpr std::uintmax_t kMostSourceBytes = 64 << 20;

std::string shown_line(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  std::string spaced;
  // A character takes at most four bytes.
  for (const char letter : text.substr(0, 4 * kMostLineColumns)) {
    spaced += letter == '\t' ? std::string(4 - spaced.size() % 4, ' ') : std::string(1, letter);
  }
  return keep_start(printable(spaced), kMostLineColumns);
}

}  // namespace

std::map<std::uint32_t, std::string> read_lines_around(const std::filesystem::path& file,
                                                       std::vector<std::uint32_t> lines) {
  std::map<std::uint32_t, std::string> texts;
  // The size of anything but a regular file is an error, and so the largest number.
  std::error_code ignored;
  const std::uintmax_t size = std::filesystem::file_size(file, ignored);
  if (size == 0 || size > kMostSourceBytes) return texts;

  std::ranges::sort(lines);
  auto next = lines.begin();
  std::ifstream stream(file);
  std::string text;
  for (std::uint32_t number = 1; std::getline(stream, text); ++number) {
    while (next != lines.end() && *next + kLinesAround < number) ++next;
    if (next == lines.end()) break;
    if (number + kLinesAround >= *next) texts[number] = shown_line(text);
  }
  return texts;
}

}  // namespace cairn
