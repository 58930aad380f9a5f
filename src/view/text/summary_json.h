#pragma once

#include <cstddef>
#include <string>

#include "analysis/snapshot_choice.h"
#include "profile/profile.h"

namespace cairn {

// The summary of one process, with the fields of docs/summary.md.
std::string render_summary_json(const Profile& profile, std::size_t process,
                                const std::optional<SnapshotChoice>& at = {},
                                std::optional<std::size_t> top = {});

}  // namespace cairn
