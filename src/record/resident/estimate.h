#pragma once

#include "record/resident/smaps_snapshot.h"

namespace cairn {

// Resident memory by kind at the time of some RssCounters, estimated from an SmapsSnapshot that was
// taken before or after.
struct Estimate {
  MemorySample split;
  // How much of the change the live heap does not account for, and so had to be shared out.
  std::int64_t guessed_bytes = 0;
};

Estimate estimate_split(const SmapsSnapshot& snapshot, const RssCounters& counters);
UnattributedBytes unattributed_bytes_of(const SmapsSnapshot& snapshot);

// How far apart two readings are, in bytes.
std::int64_t distance_between(const RssCounters& one, const RssCounters& other);

}  // namespace cairn
