#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "profile/process.h"

namespace cairn {

std::string format_bytes(std::uint64_t bytes);                         // 812 B, 1.02 MiB, 84.5 MiB
std::string format_count(std::uint64_t count);                         // 1,234,567
std::string format_count(std::uint64_t count, std::string_view noun);  // 1 block, 2 blocks
std::string format_duration(std::uint64_t microseconds);               // 12 ms, 1.42 s, 3 min 05 s

// Microseconds, bytes or instructions, with their unit. For the time of a snapshot, use
// format_snapshot_time of snapshot_choice.h, which --at can follow.
std::string format_ticks(std::uint64_t ticks, TimeUnit unit);

}  // namespace cairn
