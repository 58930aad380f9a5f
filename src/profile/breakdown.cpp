#include "profile/breakdown.h"

namespace cairn {

void advance(Breakdown& breakdown, const Snapshot& snapshot) {
  for (const Holding& holding : snapshot.changes) breakdown[holding.site] = holding.live;
}

Breakdown breakdown_at(const Process& process, std::size_t snapshot) {
  Breakdown breakdown(process.sites.size());
  for (std::size_t index = 0; index <= snapshot; ++index) {
    advance(breakdown, process.timeline[index]);
  }
  return breakdown;
}

std::optional<std::size_t> largest_snapshot(const Process& process) {
  if (process.timeline.empty()) return std::nullopt;
  std::size_t largest = process.peak.value_or(0);
  for (std::size_t index = 0; index < process.timeline.size(); ++index) {
    if (process.timeline[index].heap_bytes > process.timeline[largest].heap_bytes) largest = index;
  }
  return largest;
}

std::uint64_t peak_bytes_of(const Process& process) {
  const std::optional<std::size_t> largest = largest_snapshot(process);
  return largest ? process.timeline[*largest].heap_bytes : 0;
}

}  // namespace cairn
