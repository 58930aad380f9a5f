#pragma once

#include "profile/profile.h"
#include "record/symbols/symbolizer.h"

namespace cairn {

// Gives each site the type of its blocks, where the modules' files tell it. The symbolizer has
// named the frames, and the allocator's own are gone from the stacks.
void type_sites(Profile& profile, Symbolizer& symbolizer);

}  // namespace cairn
