#pragma once

#include "profile/profile.h"

namespace cairn {

// In a profile of pages, gives the memory that malloc maps for its own use stacks of one frame that
// say so. The call that happens to make an arena grow holds no more of it than any other.
// The frames must have their names.
void label_malloc_arenas(Profile& profile);

}  // namespace cairn
