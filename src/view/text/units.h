#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "profile/process.h"

namespace cairn {

std::string format_bytes(std::uint64_t bytes);                          // 812 B, 1.02 MiB, 84.5 MiB
std::string format_count(std::uint64_t count);                          // 1,234,567
std::string format_count(std::uint64_t count, std::string_view noun);   // 1 block, 2 blocks
std::string format_duration(std::uint64_t microseconds);                // 12 ms, 1.42 s, 3 min 05 s
std::string format_error(std::uint64_t error, std::uint64_t estimate);  // ±12%, or ±100+%
std::string format_share(std::uint64_t part, std::uint64_t whole);      // <1%, 37%, 100%

// Microseconds, bytes or instructions, with their unit.
std::string format_ticks(std::uint64_t ticks, TimeUnit unit);

}  // namespace cairn
