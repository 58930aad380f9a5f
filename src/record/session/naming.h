#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"
#include "record/symbols/symbolizer.h"

namespace cairn {

// Names the frames that have no names, and does what depends on names: it removes the allocator's
// own frames, tells the runtime's sites, and infers types.
void name_recording(Profile& profile, Symbolizer& symbolizer);

struct LaterNames {
  std::vector<ModuleId> gained;      // The modules that have better names than before.
  std::vector<std::string> reasons;  // For those that could have used some: why they got none.
};

// The same for a stored profile. A module keeps its names unless its own build is found, with
// better.
LaterNames name_again(Profile& profile, const NameOptions& options);

}  // namespace cairn
