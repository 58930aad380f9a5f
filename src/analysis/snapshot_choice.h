#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "profile/breakdown.h"
#include "profile/profile.h"

namespace cairn {

struct SnapshotChoice {
  std::size_t index = 0;             // In the timeline. It has a breakdown.
  Breakdown live;                    // At the exit, without what the runtime keeps.
  std::string caveat;                // If it is not quite what was asked for.
  std::optional<std::size_t> since;  // Where a range starts. `index` is then its end.
  bool leaves_out_runtime = false;   // It is the exit.
};

// The snapshot that --at means: "peak", "exit", "snapshot:12", a time as cairn prints it, or any
// other time such as 1.5s or 10MB, which gives the last one with a breakdown up to then. Throws if
// there is none.
SnapshotChoice choose_snapshot(const Profile& profile, const Process& process, std::string_view at);

// The same, or a range of two: "1s..2s". Its start may be "start", and either end may be left out.
SnapshotChoice choose_snapshot_or_range(const Profile& profile, const Process& process,
                                        std::string_view at);

// A snapshot's time, in words that lead --at back to it: "44 ms" or, if that would mean another,
// "44 ms (snapshot 12)".
std::string format_snapshot_time(const Profile& profile, const Process& process, std::size_t index,
                                 TimeUnit unit);

}  // namespace cairn
