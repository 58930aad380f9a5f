#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace cairn {

// Indexes of the processes, the largest peak first.
std::vector<std::size_t> processes_by_peak(const Profile& profile);

// The process that a user means by a pid, by #N (counted from 1, in order of starting) or by a
// program's name; of several, the one with the largest peak. An empty choice means any.
std::optional<std::size_t> find_process(const Profile& profile, std::string_view choice);
// The same, but it throws if there is none.
std::size_t choose_process(const Profile& profile, std::string_view choice);

std::string_view program_name_of(const Process& process);

// Whether cairn recorded it. Massif's and HPROF's files, and digests, have no pids or endings.
inline bool is_recorded(const Process& process) { return process.pid != 0; }

}  // namespace cairn
