#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "profile/profile.h"

namespace cairn {

// A digest of those processes, the main one first. Throws if it would be too large to read again.
std::string write_digest(const Profile& profile, std::span<const std::size_t> processes,
                         const DigestOrigin& origin);

}  // namespace cairn
