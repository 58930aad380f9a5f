#pragma once

#include "profile/profile.h"

namespace cairn {

// Sets Site::kept_by_runtime on the blocks that glibc, its loader and the standard libraries of
// C++ and Rust keep for themselves, which no program could free. Frames must have their names.
void mark_runtime_sites(Profile& profile);

}  // namespace cairn
