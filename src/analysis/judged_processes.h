#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "profile/profile.h"

namespace cairn {

// The processes that a budget is about, the main one first: the one that the user chose, or else
// the largest and all that run the user's own code. Shells around them do not count.
// Throws if passing them would prove nothing: the profile is empty, is cut short, or missed the
// real program.
std::vector<std::size_t> processes_to_judge(const Profile& profile,
                                            std::optional<std::size_t> chosen);

// Throws if only the runtime allocated. That proves that nothing leaked, but says nothing of the
// peak or the allocations that a budget is meant for.
void require_own_allocations(const Process& process);

bool runs_own_code(const Profile& profile, const Process& process);

// Makes each death by SIGTERM an exit, for a server that is meant to be stopped in that way.
void count_sigterm_as_exit(Profile& profile);

}  // namespace cairn
