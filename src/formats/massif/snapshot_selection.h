#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "profile/process.h"

namespace cairn {

struct SelectedSnapshot {
  std::size_t index = 0;  // In the timeline.
  bool detailed = false;  // Whether its tree is shown.
};

// A moment on one axis, in that axis's own unit.
std::uint64_t time_in(TimeUnit unit, const Moment& moment);

// Every snapshot, detailed if it has a breakdown or a written tree.
std::vector<SelectedSnapshot> all_snapshots(const Process& process);

// As many rows as Massif would write, spread along one axis. The first, the last, the peak and the
// largest are always among them, and a spike outlasts a plain stretch. The peak, the last and
// every tenth are detailed.
std::vector<SelectedSnapshot> select_snapshots(const Process& process, TimeUnit axis);

}  // namespace cairn
