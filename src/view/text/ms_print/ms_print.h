#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace cairn {

struct MsPrintOptions {
  double threshold_percent = 1.0;
  std::size_t width = 72;   // Of the graph; at least 1.
  std::size_t height = 20;  // At least 1.
  std::optional<TimeUnit> time_unit;
  std::vector<std::string> arguments;  // Echoed in the header.
};

// The graph, the table of snapshots and the trees of one process, as ms_print lays them out.
// `write` gets the text in pieces of whole lines. Throws if the profile lacks the unit of time.
void write_ms_print_report(const Profile& profile, const Process& process,
                           const MsPrintOptions& options,
                           const std::function<void(std::string_view)>& write);

// The same in one piece.
std::string ms_print_report(const Profile& profile, const Process& process,
                            const MsPrintOptions& options);

}  // namespace cairn
