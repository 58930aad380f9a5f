#pragma once

// With --scan, the recorder asks cairn for scans: near each new peak, and at the exit.

#include <cstdint>

#include "guest/native/recorder/recorder.h"

namespace cairn::guest {

// No scan is due below this. The child of a fork keeps it, as it keeps the heap.
inline constinit std::uint64_t least_bytes_to_scan = 128 << 10;

void consider_scan_near_peak(std::uintptr_t freed_block);

// Call it before a free is recorded, since every peak ends with one.
[[gnu::always_inline]] inline void scan_if_near_peak(std::uintptr_t freed_block) {
  const RecorderScope scope;
  if (scope.is_recording() &&
      ledger::load(recorder.file.header().now.bytes) >= ledger::load(least_bytes_to_scan)) {
    consider_scan_near_peak(freed_block);
  }
}

void scan_at_exit();

}  // namespace cairn::guest
