#include "formats/hprof/hprof_lines.h"

#include <algorithm>
#include <string>

#include "formats/massif/scanning.h"

namespace cairn::hprof {
namespace {

// What is no number, such as the "nan%" of an empty heap, counts as 0. The decimal mark is the
// locale's.
std::optional<double> take_percent(std::string_view& text) {
  std::string word(take_word(text));
  if (!word.ends_with('%')) return std::nullopt;
  std::ranges::replace(word, ',', '.');
  double value = 0;
  std::from_chars(word.data(), word.data() + word.size(), value, std::chars_format::fixed);
  return value >= 0 && value <= 100 ? value : 0;
}

// A file's name may have brackets of its own, and need not close them.
std::size_t start_of_source(std::string_view text) {
  std::size_t open = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    if (text[at] == ')') ++open;
    if (text[at] == '(' && open-- == 0) return at;
  }
  return text.rfind('(');
}

}  // namespace

std::optional<Row> parse_row(std::string_view line) {
  const auto rank = whole_number(take_word(line));
  if (!rank) return std::nullopt;
  const auto self = take_percent(line);
  const auto accumulated = take_percent(line);
  if (!self || !accumulated) return std::nullopt;
  Row row{*rank, *self, *accumulated};
  for (std::uint64_t* cell : {&row.live_bytes, &row.live_objects, &row.allocated_bytes,
                              &row.allocated_objects, &row.trace}) {
    const auto number = whole_number(take_word(line));
    if (!number) return std::nullopt;
    *cell = *number;
  }
  line = trimmed(line.substr(0, line.find(kBeforeFunction)));
  if (line.empty()) return std::nullopt;
  row.type = line == kUnknownType ? "" : line;
  return row;
}

std::optional<std::uint64_t> parse_trace_heading(std::string_view line) {
  if (!consume(line, "TRACE")) return std::nullopt;
  line = trimmed_left(line);
  const auto number = take_number(line);
  return line.starts_with(':') ? number : std::nullopt;
}

std::optional<Call> parse_frame(std::string_view line) {
  const std::size_t colon = line.rfind(':');
  if (!line.ends_with(')') || colon == line.npos) return std::nullopt;
  const std::size_t open = start_of_source(line.substr(0, colon));
  if (open == line.npos || open == 0) return std::nullopt;
  const std::string_view file = line.substr(open + 1, colon - open - 1);
  const std::string_view position = line.substr(colon + 1, line.size() - colon - 2);
  const std::optional<std::uint64_t> number = whole_number(position);
  // Old versions of HPROF also wrote "Native method" and "Compiled method".
  if (number ? *number > UINT32_MAX : position != kUnknownLine && !position.ends_with(" method")) {
    return std::nullopt;
  }
  return Call{line.substr(0, open), file == kUnknownSource ? "" : file,
              static_cast<std::uint32_t>(number.value_or(0))};
}

std::optional<std::time_t> parse_date(std::string_view line) {
  for (const std::string_view lead : {"created", ")"}) {
    const std::size_t at = line.find(lead);
    if (at == line.npos) continue;
    std::tm date{};
    const std::string text(line.substr(at + lead.size()));
    if (::strptime(text.c_str(), " %a %b %d %H:%M:%S %Y", &date) != nullptr) return ::timegm(&date);
  }
  return std::nullopt;
}

}  // namespace cairn::hprof
