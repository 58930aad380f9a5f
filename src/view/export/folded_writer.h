#pragma once

#include <string>

#include "profile/breakdown.h"
#include "profile/profile.h"

namespace cairn {

// A line for each chain of functions that holds memory: "main;load;parse 4096".
std::string write_folded(const Profile& profile, const Process& process, const Breakdown& live);

}  // namespace cairn
