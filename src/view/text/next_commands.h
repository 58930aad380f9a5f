#pragma once

#include <string>
#include <vector>

#include "view/text/findings.h"
#include "view/text/summary.h"

namespace cairn {

// The one or two commands that would tell most about this process, quoted for a shell. None if
// there is no file to give them, or nothing to tell.
std::vector<std::string> next_commands(const Profile& profile, std::size_t process,
                                       const Findings& findings, const SummaryOptions& options);

}  // namespace cairn
