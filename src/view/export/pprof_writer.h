#pragma once

#include <string>

#include "profile/breakdown.h"
#include "profile/profile.h"

namespace cairn {

// A gzipped profile.proto: alloc_objects and alloc_space of the whole run, and inuse_objects and
// inuse_space from `live`.
std::string write_pprof(const Profile& profile, const Process& process, const Breakdown& live);

}  // namespace cairn
