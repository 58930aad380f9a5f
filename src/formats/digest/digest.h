#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

// A digest is a profile small enough to commit: the totals, and the lines that matter most. It
// has no addresses, times or folders, so a rerun or a rebuild of the same program gives the same.
namespace cairn {

// `filters` are the options that the profile was filtered with.
std::string write_digest(const Profile& profile, const Process& process,
                         const std::vector<std::string>& filters);

bool looks_like_digest(std::string_view content);
Profile read_digest(std::string_view content);

// If the profile was read from a digest, the filters that that was made with.
std::optional<std::vector<std::string>> filters_of_digest(const Profile& profile);

}  // namespace cairn
