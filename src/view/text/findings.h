#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "analysis/growth.h"
#include "analysis/holders.h"
#include "analysis/snapshot_choice.h"
#include "analysis/totals.h"

namespace cairn {

// What the summary says of one process, as text or as JSON.
struct Findings {
  Totals totals;
  std::optional<std::size_t> holders_snapshot;
  std::uint64_t held_bytes = 0;  // By all holders together.
  Holders holders;
  std::vector<SteadyGrowth> growing;
  std::optional<ResidentSplit> resident;
  std::vector<std::string> hints;  // What the user could do to learn more.
};

// The holders are those of the peak, unless `at` says otherwise.
Findings findings_of(const Profile& profile, const Process& process, std::size_t max_holders,
                     const std::optional<SnapshotChoice>& at = {});
// For several processes, which can share one Blame.
Findings findings_of(const Profile& profile, const Blame& blame, const Process& process,
                     std::size_t max_holders, const std::optional<SnapshotChoice>& at = {});

// The growth that a summary of the peak should point out: that of a heap which was still there at
// the end, or which an earlier peak hides. Building up a peak and then freeing it is not such.
std::vector<SteadyGrowth> notable_growth(const Profile& profile, const Process& process,
                                         const Findings& findings);

// Whether much of the run came after the peak.
bool has_early_peak(const Profile& profile, const Process& process, const Findings& findings);

// "block", or "object".
std::string_view block_noun(const Profile& profile);

// "exited with status 1", "killed by SIGSEGV". Empty if it is not known.
std::string describe_ending(const Ending& ending);

// Printable, and quoted as for a shell.
std::string command_line_of(const Process& process);

}  // namespace cairn
