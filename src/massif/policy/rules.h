#pragma once

#include <cstdint>

#include "profile/profile.h"

namespace cairn::massif {

// The options that decide what is counted, and when a snapshot is taken.
struct Rules {
  Subject subject = Subject::heap_blocks;
  TimeUnit time_unit = TimeUnit::milliseconds;
  bool are_stamps_instructions = false;  // Then milliseconds come from ticks.
  std::uint32_t heap_admin_bytes = 8;
  std::uint32_t alignment = 16;  // Sizes are rounded up to it.
  double peak_inaccuracy_percent = 1.0;
  std::uint32_t detailed_frequency = 10;
  std::uint32_t max_snapshots = 100;  // At least 10.
};

}  // namespace cairn::massif
