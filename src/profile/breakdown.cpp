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

}  // namespace cairn
