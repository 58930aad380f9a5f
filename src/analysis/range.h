#pragma once

#include <cstddef>
#include <cstdint>

#include "analysis/snapshot_choice.h"

namespace cairn {

// How much more is live at the end of a range of snapshots than at its start.
struct LiveChange {
  std::int64_t bytes = 0;
  std::int64_t blocks = 0;

  LiveChange& operator+=(const LiveChange& other) {
    bytes += other.bytes;
    blocks += other.blocks;
    return *this;
  }
  bool operator==(const LiveChange&) const = default;
};

// The change of each site over a range. In a Massif file, a stack that may lie under the threshold
// at one end is taken together with the sum that would hold it. web/src/model/range.ts does the
// same.
Table<SiteId, LiveChange> changes_over(const Profile& profile, const Process& process,
                                       const SnapshotChoice& range);

// The share of a snapshot's total under which Massif, or a digest, does not list a place.
double threshold_percent_of(const Profile& profile, const Process& process);

}  // namespace cairn
