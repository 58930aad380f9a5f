#include "formats/suppressions.h"

#include "base/plain_text.h"
#include "formats/load.h"
#include "formats/massif/line_reader.h"

namespace cairn {
namespace {

// Every pattern is tried on every function of every leak.
constexpr std::size_t kMostSuppressions = 10'000;

// LeakSanitizer looks for its text anywhere in a name, unless ^ or $ ties it to an end. Only * is
// special in it.
std::string glob_of_leak_rule(std::string_view rule) {
  std::string glob = consume(rule, "^") ? "" : "*";
  const bool is_tied_to_end = rule.ends_with('$');
  for (const char character : rule.substr(0, rule.size() - (is_tied_to_end ? 1 : 0))) {
    if (character == '[' || character == '?' || character == '\\') glob += '\\';
    glob += character;
  }
  return is_tied_to_end ? glob : glob + "*";
}

}  // namespace

std::vector<std::string> read_suppressions(std::string_view content) {
  const std::string text = with_plain_spaces(content);
  if (text.find('\0') != text.npos) throw Error("is not UTF-8 text");
  std::vector<std::string> patterns;
  LineReader lines(text);
  while (const auto line = lines.next()) {
    std::string_view rule = trimmed(*line);
    if (rule.empty() || rule.starts_with('#')) continue;
    if (rule == "{") throw Error("is in Valgrind's format; write one function or pattern a line");
    if (patterns.size() == kMostSuppressions) {
      throw Error("has more than the limit of {} suppressions", kMostSuppressions);
    }
    rule = trimmed(rule.substr(0, std::min(rule.find(" #"), rule.find("\t#"))));
    if (!rule.starts_with("leak::") && consume(rule, "leak:")) {
      if (trimmed(rule).empty()) throw Error("line {}: nothing follows leak:", lines.number());
      patterns.push_back(glob_of_leak_rule(trimmed(rule)));
    } else {
      patterns.emplace_back(rule);
    }
  }
  return patterns;
}

std::vector<std::string> load_suppressions(const std::string& path) {
  try {
    return read_suppressions(read_path(path));
  } catch (const Error& error) {
    throw Error("{}: {}", printable(path), error.what());
  }
}

}  // namespace cairn
