#pragma once

#include "profile/profile.h"

namespace cairn {

// Turns an imported profile's written trees into frames, stacks, sites and breakdowns. What a node
// does not pass on to a frame below it belongs to the site whose stack is the path to that node.
void derive_sites(Profile& profile);

}  // namespace cairn
