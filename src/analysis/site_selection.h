#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/blame.h"

namespace cairn {

// A part of a process's sites, as the HTML page selects it; web/src/model/scope.ts has the same
// rules. Unlike a filter, it leaves the timeline and its peak as they are.
//
// Code is named by its whole name and, if that is not enough, by any of @FILE, @FILE:LINE and
// @MODULE after it. A path may lack its folders. A type in a path may have @type.
struct SiteSelection {
  std::string search;               // In the type, or in any function, file or library of a stack.
  std::vector<std::string> path;    // The first frames of a stack, whose last frame is its type.
  bool is_bottom_up = false;        // The path starts at the type or at the allocating call.
  bool has_library_frames = false;  // Else only the first of a run of them is in the path.
  std::optional<std::string> line;  // The blamed place. Empty for the sites without one.
  std::optional<std::string> type;  // Empty for the sites without one.

  bool is_everything() const { return search.empty() && path.empty() && !line && !type; }
};

// For each site, whether it meets all that the selection asks.
std::vector<bool> select_sites(const Profile& profile, const Process& process,
                               const SiteSelection& selection);

}  // namespace cairn
