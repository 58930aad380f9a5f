#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "analysis/diff/side.h"

namespace cairn {

// A line that does two things may become two lines, and a tail call puts a callee's allocations on
// its caller's line. So a line without a partner may be, to the byte, a part of a changed line of
// the other side. This gives both the same Side::parts, and says whether it found any.
bool mark_split_lines(Sides& sides, const std::array<std::vector<std::uint32_t>, 2>& partners);

}  // namespace cairn
