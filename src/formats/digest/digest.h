#pragma once

#include <string_view>

#include "profile/profile.h"

// A digest is a profile small enough to commit: the totals, and the lines that matter most. It
// has no addresses, times or folders, so a rerun or a rebuild of the same program gives the same.
namespace cairn {

bool looks_like_digest(std::string_view content);
Profile read_digest(std::string_view content);

}  // namespace cairn
