#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "profile/breakdown.h"
#include "profile/profile.h"

namespace cairn {

struct SnapshotChoice {
  std::size_t index = 0;  // In the timeline. It has a breakdown.
  Breakdown live;         // At the exit, without what the runtime keeps.
  std::string caveat;     // If it is not quite what was asked for.
};

// The snapshot that --at means: "peak", "exit", or a time such as 1.5s or 10MB, which gives the
// last one with a breakdown up to then. Throws if there is none.
SnapshotChoice choose_snapshot(const Profile& profile, const Process& process, std::string_view at);

}  // namespace cairn
