#pragma once

// With --scan, the recorder asks cairn for scans: near each new peak, and at the exit.

#include <atomic>
#include <cstdint>

#include "guest/native/recorder/recorder.h"

namespace cairn::guest {

// No scan is due below this. The child of a fork keeps it, as it keeps the heap.
inline constinit std::uint64_t least_bytes_to_scan = 128 << 10;
// Below this, much of what the last scan saw has been freed.
inline constinit std::uint64_t fallen_bytes = 0;

// With threads, the ledger's level lags by some thousand events, which can hold a whole peak. This
// is what large blocks may have added to it.
inline constinit std::atomic<std::uint64_t> uncounted_bytes = 0;

[[gnu::always_inline]] inline void note_uncounted(std::uint64_t size) {
  constexpr std::uint64_t kLeastLargeBytes = 1 << 10;
  if (size >= kLeastLargeBytes) uncounted_bytes.fetch_add(size, std::memory_order_relaxed);
}

void count_for_scan();
void note_heap_has_fallen();
void consider_scan_near_peak(std::uintptr_t freed_block);

// Call it before a free is recorded, since every peak ends with one.
[[gnu::always_inline]] inline void scan_if_near_peak(std::uintptr_t freed_block) {
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  constexpr std::uint64_t kWorthCounting = 256 << 10;
  const std::uint64_t& level = recorder.file.header().now.bytes;
  if (const std::uint64_t more = uncounted_bytes.load(std::memory_order_relaxed);
      more >= kWorthCounting && ledger::load(level) + more >= ledger::load(least_bytes_to_scan)) {
    count_for_scan();
  }
  if (ledger::load(level) >= ledger::load(least_bytes_to_scan))
    consider_scan_near_peak(freed_block);
}

// Call it after a free is recorded.
[[gnu::always_inline]] inline void note_if_heap_has_fallen() {
  const RecorderScope scope;
  if (scope.is_recording() &&
      ledger::load(recorder.file.header().now.bytes) < ledger::load(fallen_bytes))
    note_heap_has_fallen();
}

void scan_at_exit();

}  // namespace cairn::guest
