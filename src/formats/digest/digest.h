#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "profile/profile.h"

// A digest is a profile small enough to commit: the totals, and the lines that matter most. It
// has no addresses, times or folders, so a rerun or a rebuild of the same program gives the same.
namespace cairn {

// Of those processes, the main one first. Throws if it would be too large to read again.
std::string write_digest(const Profile& profile, std::span<const std::size_t> processes,
                         const DigestOrigin& origin);

bool looks_like_digest(std::string_view content);
Profile read_digest(std::string_view content);

}  // namespace cairn
