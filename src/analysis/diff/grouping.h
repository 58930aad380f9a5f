#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "analysis/diff/side.h"

namespace cairn {

// Lines of both sides that are the same code: as a rule one of each, or one alone.
struct Groups {
  std::array<std::vector<std::uint32_t>, 2> of_line;
  std::uint32_t count = 0;
  std::uint32_t unlisted = kNoLine;  // The group of memory without a stack, if there is any.
  // By site: those that are in that group though their line is not.
  std::array<std::vector<bool>, 2> is_unlisted;
};

// Gathers the lines of both sides, and groups them.
Groups group_lines(Sides& sides);

}  // namespace cairn
