#pragma once

#include <string>
#include <vector>

#include "analysis/budget.h"
#include "view/text/screen.h"

namespace cairn {

// A line for each limit, and then the sites responsible for each that is exceeded.
void show_results(const Profile& profile, const std::vector<LimitResult>& results, bool estimated,
                  Screen& screen);

// Why a limit is unproven, and what to do about it.
std::string describe_doubt(const Profile& profile, const LimitResult& checked);

}  // namespace cairn
