#pragma once

#include <cstddef>
#include <string>

#include "profile/profile.h"

namespace cairn {

// The summary of one process, with the fields of docs/summary.md.
std::string render_summary_json(const Profile& profile, std::size_t process);

}  // namespace cairn
