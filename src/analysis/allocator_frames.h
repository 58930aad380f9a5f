#pragma once

#include <string_view>

#include "profile/profile.h"

namespace cairn {

// Whether this names a form of the global operator new, or a function of the malloc family.
bool is_allocator_function(std::string_view function);

// Drops such functions from the innermost end of every stack, and merges sites that become equal.
void strip_allocator_frames(Profile& profile);

}  // namespace cairn
