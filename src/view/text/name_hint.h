#pragma once

#include <optional>
#include <string>

#include "analysis/blame.h"
#include "profile/breakdown.h"

namespace cairn {

// If over a tenth of the heap comes from one file's code that lacks names or lines: how to get
// them.
std::optional<std::string> hint_at_names(const Profile& profile, const Blame& blame,
                                         const Process& process, const Breakdown& breakdown);

// If over a tenth of it is blamed on a library only because --depth cut its stacks: says so.
std::optional<std::string> hint_at_depth(const Profile& profile, const Blame& blame,
                                         const Process& process, const Breakdown& breakdown);

}  // namespace cairn
