#pragma once

#include <cstddef>

#include "profile/process.h"

namespace cairn {

// What each site holds at one moment.
using Breakdown = Table<SiteId, Amount>;

// Moves a breakdown on from the snapshot before this one.
void advance(Breakdown& breakdown, const Snapshot& snapshot);

// The breakdown at a snapshot or, if that has none, at the last one before it that does.
Breakdown breakdown_at(const Process& process, std::size_t snapshot);

// The snapshot with the most requested bytes; on a tie, the one marked as the peak.
std::optional<std::size_t> largest_snapshot(const Process& process);
std::uint64_t peak_bytes_of(const Process& process);

}  // namespace cairn
