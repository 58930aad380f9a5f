#pragma once

#include <chrono>
#include <cstdint>

namespace cairn {

// CLOCK_MONOTONIC, on which all of a recording's times are.
inline std::uint64_t monotonic_nanoseconds() {
  return static_cast<std::uint64_t>(
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

}  // namespace cairn
