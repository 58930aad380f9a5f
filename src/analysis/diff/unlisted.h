#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "analysis/diff/grouping.h"

namespace cairn {

// Massif and digests do not list small places. What one side may have left out is neither new nor
// freed on the other, so this puts it in the group of what is not listed.
void group_unlisted(const Sides& sides, const std::array<std::vector<std::uint32_t>, 2>& partners,
                    Groups& groups);

}  // namespace cairn
