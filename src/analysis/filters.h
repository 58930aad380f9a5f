#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

namespace cairn {

// Names are exact, with or without their parameter list. Patterns are fnmatch globs.
struct Filters {
  // Wrappers of the allocator: their callers take the blame.
  std::vector<std::string> alloc_fns;
  std::vector<std::string> alloc_fn_patterns;
  // Functions whose own allocations are left out.
  std::vector<std::string> ignore_fns;
  std::vector<std::string> ignore_fn_patterns;
  // Names or patterns. If there are any, only stacks that pass through one are kept.
  std::vector<std::string> focus;
  // Names or patterns. If there are any, only what those threads allocated is kept.
  std::vector<std::string> threads;
};

// Rewrites the profile, finds its peaks again, and warns of each filter that matched nothing.
// A peak that it can only approximate gets a warning and Process::peak_bounds.
void apply_filters(Profile& profile, const Filters& filters);

}  // namespace cairn
