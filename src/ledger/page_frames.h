#pragma once

#include <cstdint>

// When pages are recorded, a stack of one frame at one of these addresses stands for mappings that
// no call is to blame for.
namespace cairn::ledger {

inline constexpr std::uint64_t kUnseenMappingFrame = 0;  // Such as those from before the recorder.
inline constexpr std::uint64_t kThreadArenaFrame = 1;    // glibc's malloc reserved it for threads.

}  // namespace cairn::ledger
