#pragma once

#include <cstddef>
#include <vector>

#include "analysis/holders.h"

namespace cairn {

struct SteadyGrowth {
  Holder holder;                // With what it held near the end.
  double bytes_per_second = 0;  // 0 if the profile has no clock.
};

// The holders whose lowest level kept rising into the last part of the run, the fastest first. A
// spike does not count, nor does a cache that has filled up.
std::vector<SteadyGrowth> find_steady_growth(const Profile& profile, const Blame& blame,
                                             const Process& process, std::size_t limit);

}  // namespace cairn
