#pragma once

#include "guest/allocators/patches.h"

namespace cairn::guest {

// Hooks the allocators of the objects that are loaded now, and of those that will be. Returns what
// it found in the first.
Patched watch_loaded_objects();

}  // namespace cairn::guest
