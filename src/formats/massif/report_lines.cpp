#include "formats/massif/report_lines.h"

#include <array>

#include "formats/massif/scanning.h"
#include "formats/massif/text_limits.h"

namespace cairn {
namespace {

// A number with commas between its thousands.
std::optional<std::uint64_t> take_grouped_number(std::string_view& text) {
  std::optional<std::uint64_t> value = take_number(text);
  while (value && consume(text, ",")) {
    const auto group = text.size() >= 3 ? whole_number(text.substr(0, 3)) : std::nullopt;
    if (!group || *value > (UINT64_MAX - *group) / 1000) return std::nullopt;
    value = *value * 1000 + *group;
    text.remove_prefix(3);
  }
  return value;
}

}  // namespace

std::optional<ReportHeading> parse_report_heading(std::string_view line) {
  const std::size_t time = line.find("time(");
  if (time == line.npos) return std::nullopt;
  std::string_view before = line.substr(0, time);
  while (!before.empty() && is_blank(before.back())) before.remove_suffix(1);
  line.remove_prefix(time);
  const std::string_view title = take_word(line);
  if (!before.ends_with('n') || !title.ends_with(')') || take_word(line) != "total(B)") {
    return std::nullopt;
  }
  return ReportHeading{before.substr(0, before.size() - 1), title.substr(5, title.size() - 6)};
}

std::optional<ReportRow> parse_report_row(std::string_view line) {
  std::array<std::uint64_t, 6> cells{};
  for (std::uint64_t& cell : cells) {
    std::string_view word = take_word(line);
    const auto value = take_grouped_number(word);
    if (!value || !word.empty()) return std::nullopt;
    cell = *value;
  }
  const auto [number, time, total, heap, extra, stacks] = cells;
  if (!trimmed(line).empty() || heap > kLargestSize || extra > kLargestSize ||
      stacks > kLargestSize || total != heap + extra + stacks) {
    return std::nullopt;
  }
  return ReportRow{number, time, heap, extra, stacks};
}

std::optional<ReportNode> parse_report_node(std::string_view line) {
  ReportNode node{.prefix = line.substr(0, line.find_first_not_of("| \t"))};
  line.remove_prefix(node.prefix.size());
  node.is_root = !consume(line, "->");
  if (!take_number(line) || !consume(line, ".") || !take_number(line) || !consume(line, "%")) {
    return std::nullopt;
  }
  line = trimmed_left(line);
  const auto bytes = consume(line, "(") ? take_grouped_number(line) : std::nullopt;
  if (!bytes || !consume(line, "B)")) return std::nullopt;
  node.bytes = *bytes;
  node.label = trimmed(line);
  return node;
}

}  // namespace cairn
