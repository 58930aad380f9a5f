#pragma once

#include "view/terminal/explorer.h"

namespace cairn {

// An explorer of a running program's latest moment, with the profile that it is of.
struct LiveExplorer {
  explicit LiveExplorer(Profile latest)
      : profile(std::move(latest)),
        explorer(profile, process(), stacks, {.snapshot = process().timeline.size() - 1},
                 TreeDirection::bottom_up) {}
  // With the same rows open as an earlier one.
  LiveExplorer(Profile latest, const LiveExplorer& earlier)
      : profile(std::move(latest)), explorer(profile, process(), stacks, earlier.explorer) {}

  const Process& process() const { return profile.processes.front(); }

  Profile profile;
  Blame blame{profile};
  FoldedStacks stacks{profile, blame, process(), false};
  Explorer explorer;
};

}  // namespace cairn
