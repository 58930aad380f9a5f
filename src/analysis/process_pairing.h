#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "profile/profile.h"

namespace cairn {

struct MeasuredProcess {
  std::size_t index = 0;
  std::uint64_t measure = 0;
};

// For each process of `after`, the index of the one in `before` that did the same job, if any.
// Pids, arguments and the order of starting change from run to run. So processes are paired by
// their program and the function that allocates most, then by their program alone, and what is
// left counts as renamed. Among those that are alike, the largest pairs with the largest.
std::vector<std::optional<std::size_t>> pair_processes(const Profile& old_profile,
                                                       const std::vector<MeasuredProcess>& before,
                                                       const Profile& new_profile,
                                                       const std::vector<MeasuredProcess>& after);

}  // namespace cairn
