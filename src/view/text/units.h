#pragma once

#include <cstdint>
#include <string>

#include "analysis/quantity_text.h"

namespace cairn {

std::string format_error(std::uint64_t error, std::uint64_t estimate);  // ±12%, or ±100+%
std::string format_lifetime(std::uint64_t nanoseconds);                 // 80 ns, 1.4 µs, 12 ms
std::string format_share(std::uint64_t part, std::uint64_t whole);      // <1%, 37%, 100%

}  // namespace cairn
