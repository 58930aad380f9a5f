#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "profile/breakdown.h"
#include "profile/profile.h"

namespace cairn {

// The headline figures of one process. What the profile cannot know has no value.
struct Totals {
  std::uint64_t peak_bytes = 0;
  std::uint64_t peak_total_bytes = 0;  // With the allocator's overhead, and stacks.
  std::optional<std::size_t> peak;     // The snapshot that has peak_bytes.
  std::optional<Amount> allocated;
  std::optional<std::uint64_t> short_lived_blocks;
  std::optional<Amount> live_at_end;  // Without what the runtime keeps.
  std::optional<Amount> kept_by_runtime;
};

Totals totals_of(const Profile& profile, const Process& process);

// Whether the file has the heap at just one moment, which need be neither its peak nor its end.
bool is_single_moment(const Profile& profile, const Process& process);

// The snapshot that shows who holds the peak: the marked one, unless Massif marked one that is far
// too low; or else the largest with a breakdown.
std::optional<std::size_t> peak_with_breakdown(const Process& process);

// Where the resident memory was when there was most of it.
struct ResidentSplit {
  MemorySample sample;
  std::uint64_t live_heap_bytes = 0;
  std::uint64_t allocator_bytes = 0;  // Its overhead, and its free space.

  bool is_mostly_not_heap() const;  // And enough of it to matter.
};

std::optional<ResidentSplit> largest_resident(const Process& process);

}  // namespace cairn
