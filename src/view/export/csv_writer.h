#pragma once

#include <string>

#include "profile/breakdown.h"
#include "profile/profile.h"

namespace cairn {

// A heading, then a row for each site, the most live bytes first. What is not known is empty.
std::string write_csv(const Profile& profile, const Process& process, const Breakdown& live);

}  // namespace cairn
