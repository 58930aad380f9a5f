#pragma once

#include <cstdint>

#include "profile/profile.h"

namespace cairn {

// For a file that gives its sampling interval: sets that, and warns that the amounts are estimates
// unless the file's own warnings say so.
void mark_as_sampled(Profile& profile, std::uint64_t interval_bytes);

}  // namespace cairn
