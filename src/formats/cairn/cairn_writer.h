#pragma once

#include <string>

#include "profile/profile.h"

namespace cairn {

// The bytes of a .cairn file, as docs/internals/file-format.md describes them.
std::string write_cairn(const Profile& profile);

}  // namespace cairn
