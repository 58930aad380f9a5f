#pragma once

#include "formats/massif/import.h"
#include "profile/profile.h"

namespace cairn {

// Turns a process's written trees into frames, stacks, sites and breakdowns. What a node does not
// pass on to a frame below it belongs to the site whose stack is the path to that node.
// Returns the snapshots in which children exceed their parent.
Tally derive_sites(Profile& profile, Process& process);

}  // namespace cairn
