#pragma once

#include <string>
#include <vector>

#include "record/massif/setting.h"

namespace cairn::massif {

// For the options of Valgrind's core that cairn does not act on. Accepts one that changes no
// profile, with a warning if the user would wait for its effect in vain, and refuses the others.
// Returns false if there is no such option.
bool accept_core_option(const Setting& setting, std::vector<std::string>& warnings);

}  // namespace cairn::massif
