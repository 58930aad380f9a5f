#include "analysis/execution_tree.h"

#include "profile/breakdown.h"

namespace cairn {

void keep_only_live_measure(Profile& profile) {
  Process& process = profile.processes.front();
  if (!is_execution_tree(process) || !process.peak) return;
  const Breakdown held = breakdown_at(process, *process.peak);
  Snapshot live = std::move(process.timeline[*process.peak]);
  live.time = {};  // One moment makes no timeline.
  live.changes.clear();
  for (const SiteId site : held.ids()) {
    if (held[site].bytes != 0) live.changes.push_back({site, held[site]});
  }
  process.timeline = {std::move(live)};
  process.peak = 0;
}

}  // namespace cairn
