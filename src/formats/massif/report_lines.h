#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace cairn {

// The kinds of line in ms_print's table, however many blanks part their words.

struct ReportHeading {
  std::string_view before;  // Whatever precedes the title "n".
  std::string_view time_unit;
};
std::optional<ReportHeading> parse_report_heading(std::string_view line);

struct ReportRow {
  std::uint64_t number = 0;
  std::uint64_t time = 0;
  std::uint64_t heap_bytes = 0;
  std::uint64_t extra_bytes = 0;
  std::uint64_t stack_bytes = 0;
};
// Six numbers whose total adds up, which a row that was cut off does not.
std::optional<ReportRow> parse_report_row(std::string_view line);

struct ReportNode {
  std::string_view prefix;  // Bars and blanks.
  bool is_root = false;
  std::uint64_t bytes = 0;
  std::string_view label;
};
std::optional<ReportNode> parse_report_node(std::string_view line);

}  // namespace cairn
