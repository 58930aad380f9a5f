#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "analysis/snapshot_choice.h"
#include "profile/profile.h"

namespace cairn {

struct SummaryOptions {
  bool colour = false;
  std::size_t width = 100;
  std::optional<std::size_t> process;  // Indexes the processes. By default, the largest.
  std::string file;                    // For the next command to try; if empty, none is offered.
  std::vector<std::string> filters;    // The options that that command should repeat.
  std::optional<SnapshotChoice> at;    // Of the holders. By default, the peak.
  std::string typed_at;                // What --at was given, for the next command.
  std::optional<std::size_t> top;      // How many holders. By default, as many as fit.
};

// The colour and the width that suit whatever this descriptor leads to.
SummaryOptions summary_options_for(int fd);

// One screen: the peak, the totals, who is to blame, and any warnings.
std::string render_summary(const Profile& profile, const SummaryOptions& options);

}  // namespace cairn
