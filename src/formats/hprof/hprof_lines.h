#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string_view>

#include "formats/hprof/layout.h"

// The inverse of layout.h, for trimmed lines, however many blanks part their words.
namespace cairn::hprof {

std::optional<Row> parse_row(std::string_view line);

// The trace's number.
std::optional<std::uint64_t> parse_trace_heading(std::string_view line);

struct Call {
  std::string_view function;
  std::string_view file;
  std::uint32_t line = 0;
};
std::optional<Call> parse_frame(std::string_view line);

// From the end of the title, or of SITES BEGIN.
std::optional<std::time_t> parse_date(std::string_view line);

}  // namespace cairn::hprof
