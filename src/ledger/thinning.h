#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>

#include "ledger/header.h"

namespace cairn::ledger {

// The stretches into which a timeline is cut, along each axis.
inline constexpr std::uint32_t kStretches = 80;

// The host adds a few points to those of the ledger.
using PointSet = std::bitset<kMaxPoints + 8>;

// Chooses at most `limit` (at least 3) of `count` points, given `level_of(index)`. The first one
// stays, and of each stretch its last and its highest. So the peak stays, and no level between
// two chosen points is higher than both.
template <class LevelOf>
PointSet choose_points(std::size_t count, std::size_t limit, const LevelOf& level_of) {
  const Level end = level_of(count - 1);
  // Where instructions are counted, nothing depends on real time, so that runs can be repeated.
  const auto time = end.instructions != 0 ? &Level::instructions : &Level::microseconds;
  for (std::uint64_t stretches = kStretches;; stretches = stretches * 3 / 4) {
    const auto is_near = [&](const Level& from, const Level& to) {
      return stretches <= 1 || (to.moved_bytes - from.moved_bytes <= end.moved_bytes / stretches &&
                                to.*time - from.*time <= end.*time / stretches);
    };
    PointSet chosen;
    chosen[0] = true;
    for (std::size_t start = 0, last = 1; last < count; start = last++) {
      std::size_t highest = last;
      while (last + 1 < count && is_near(level_of(start), level_of(last + 1))) {
        if (level_of(++last).height() > level_of(highest).height()) highest = last;
      }
      chosen[last] = true;
      if (level_of(highest).height() > level_of(start).height()) chosen[highest] = true;
    }
    if (chosen.count() <= limit) return chosen;
  }
}

}  // namespace cairn::ledger
