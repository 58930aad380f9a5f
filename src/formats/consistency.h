#pragma once

#include "profile/profile.h"

namespace cairn {

// Throws an Error unless every id is in range and every invariant of the model holds.
void check_consistency(const Profile& profile);

}  // namespace cairn
