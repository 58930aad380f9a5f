#include "agent/timeline.h"

#include <algorithm>

#include "ledger/thinning.h"

namespace cairn::jvm {

void Timeline::add(std::uint64_t moved_bytes, std::span<const ledger::Count> live) {
  ledger::Level level{.moved_bytes = moved_bytes,
                      .microseconds = state_.points == 0 ? 0 : books_.microseconds()};
  std::vector<ledger::Change> changes;
  written_.resize(live.size());
  for (std::uint32_t site = 0; site < live.size(); ++site) {
    level.bytes += live[site].bytes;
    if (live[site] == written_[site]) continue;
    changes.push_back(ledger::Change::of(site, written_[site] = live[site]));
  }

  constexpr std::size_t kFewestPoints = 3;
  const auto has_room = [&] {
    const ledger::Table table = ledger::changes_table(state_);
    return state_.points < ledger::kMaxJavaPoints &&
           books_.header().rows[table] + changes.size() <= books_.capacity<ledger::Change>(table);
  };
  while (!has_room() && state_.points > kFewestPoints) {
    thin(std::max<std::size_t>(state_.points * 2 / 3, kFewestPoints));
  }

  const std::uint64_t first = books_.append<ledger::Change>(ledger::changes_table(state_), changes);
  books_.add(ledger::points_table(state_), ledger::Point{level, first + changes.size()});
  ++state_.points;
  ledger::publish(books_.header().timeline, state_);
  books_.header().now = level;
}

void Timeline::thin(std::size_t most_points) {
  const auto points = books_.rows<ledger::Point>(ledger::points_table(state_));
  const auto changes = books_.rows<ledger::Change>(ledger::changes_table(state_));
  const ledger::PointSet chosen = ledger::choose_points(
      points.size(), most_points, [&](std::size_t index) { return points[index].level; });

  ledger::TimelineState next{state_.thinnings + 1, 0};
  books_.clear(ledger::points_table(next));
  books_.clear(ledger::changes_table(next));
  std::uint64_t start = 0;
  std::uint64_t kept = 0;
  for (std::size_t index = 0; index < points.size(); ++index) {
    if (!chosen[index]) continue;
    // Of each site's changes since the last chosen point, the last one stays.
    std::vector<bool> is_seen(written_.size());
    for (std::uint64_t at = points[index].changes_end; at > start; --at) {
      const ledger::Change& change = changes[at - 1];
      if (is_seen[change.site]) continue;
      is_seen[change.site] = true;
      kept = books_.add(ledger::changes_table(next), change) + 1;
    }
    start = points[index].changes_end;
    books_.add(ledger::points_table(next), ledger::Point{points[index].level, kept});
    ++next.points;
  }
  ledger::publish(books_.header().timeline, state_ = next);
}

}  // namespace cairn::jvm
