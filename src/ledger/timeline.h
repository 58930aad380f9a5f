#pragma once

// Writes a ledger's timeline, so that it is whole whenever the process is killed, and keeps its
// size bounded.
//
// `Tables` here and in aggregator.h is the guest's LedgerFile, or cairn's MemoryTables. Each has
// `header`, `rows`, `reserve`, `append` and `discard`. A function returns false if a table is full.

#include <algorithm>
#include <bitset>
#include <span>

#include "ledger/header.h"
#include "ledger/shared_word.h"

namespace cairn::ledger {

// Adds points to one of the timeline's two copies. Nothing counts until `commit`.
template <class Tables>
class PointWriter {
 public:
  explicit PointWriter(Tables& tables) : PointWriter(tables, tables.header().timeline) {}
  PointWriter(Tables& tables, TimelineState state)
      : tables_(tables),
        state_(state),
        change_count_(state.points == 0 ? 0 : points().back().changes_end) {}

  std::span<const Point> points() const {
    return {tables_.template rows<Point>(state_.points_table()), state_.points};
  }
  std::span<const Change> changes() const {
    return {tables_.template rows<Change>(state_.changes_table()), change_count_};
  }

  // A point's changes come before the point.
  void add_change(std::uint32_t site, Count live) {
    put(state_.changes_table(), change_count_, Change::of(site, live));
  }
  void add_point(const Level& level) {
    put(state_.points_table(), state_.points, Point{level, change_count_});
  }
  bool commit() const {
    if (is_whole_) publish(tables_.header().timeline, state_);
    return is_whole_;
  }

 private:
  template <class Row, class Number>
  void put(Table table, Number& count, const Row& row) {
    is_whole_ = is_whole_ && tables_.template reserve<Row>(table, count + 1);
    if (is_whole_) tables_.template rows<Row>(table)[count++] = row;
  }

  Tables& tables_;
  TimelineState state_;
  std::uint64_t change_count_;
  bool is_whole_ = true;
};

// The spans into which thinning cuts a timeline, along each axis.
inline constexpr std::uint32_t kTimeSpans = 80;

// Chooses at most `limit` (at least 3) points: the first, and of each span its last and its
// highest. So the peak stays, and no level between two chosen points is higher than both.
inline std::bitset<kMaxPoints> choose_points(std::span<const Point> points, std::size_t limit) {
  const Level& end = points.back().level;
  // Where instructions are counted, nothing depends on real time, so that runs can be repeated.
  const auto time = end.instructions != 0 ? &Level::instructions : &Level::microseconds;
  const auto height = [&](std::size_t index) { return points[index].level.height(); };
  for (std::uint64_t spans = kTimeSpans;; spans = spans * 3 / 4) {
    const auto is_near = [&](const Level& from, const Level& to) {
      return spans <= 1 || (to.moved_bytes - from.moved_bytes <= end.moved_bytes / spans &&
                            to.*time - from.*time <= end.*time / spans);
    };
    std::bitset<kMaxPoints> chosen;
    chosen[0] = true;
    for (std::size_t start = 0, last = 1; last < points.size(); start = last++) {
      std::size_t highest = last;
      while (last + 1 < points.size() && is_near(points[start].level, points[last + 1].level)) {
        if (height(++last) > height(highest)) highest = last;
      }
      chosen[last] = true;
      if (height(highest) > height(start)) chosen[highest] = true;
    }
    if (chosen.count() <= limit) return chosen;
  }
}

// Leaves at most `limit` points. A dropped point hands its changes on to the next that stays.
template <class Tables>
bool thin_timeline(Tables& tables, std::size_t limit) {
  const TimelineState state = tables.header().timeline;
  const PointWriter old(tables);
  const std::bitset<kMaxPoints> chosen = choose_points(old.points(), limit);
  if (chosen.count() == state.points) return true;

  // By site: what the new copy says that it holds, and in place of the site, the point that last
  // said so.
  const std::size_t site_count = load(tables.header().rows[kSites]);
  if (!tables.template reserve<Change>(kScratch, site_count)) return false;
  auto* const written = tables.template rows<Change>(kScratch);
  std::fill_n(written, site_count, Change{});

  PointWriter thinned(tables, {state.thinnings + 1, 0});
  std::uint64_t first_change = 0;
  for (std::uint32_t index = 0; index < state.points; ++index) {
    if (!chosen[index]) continue;
    const Point& point = old.points()[index];
    // Backwards, so that each site's newest change is met first.
    for (std::uint64_t next = point.changes_end; next > first_change; --next) {
      const Change change = old.changes()[next - 1];
      Change& last = written[change.site];
      if (last.site == index + 1) continue;
      if (last.live() != change.live()) thinned.add_change(change.site, change.live());
      last = Change::of(index + 1, change.live());
    }
    thinned.add_point(point.level);
    first_change = point.changes_end;
  }
  tables.discard(kScratch);
  if (!thinned.commit()) return false;
  tables.discard(state.changes_table());
  return true;
}

// Decides when to thin a timeline that is being recorded.
class TimelineBudget {
 public:
  // Commits new points, and makes room for two more.
  template <class Tables>
  bool commit(Tables& tables, const PointWriter<Tables>& added) {
    if (!added.commit()) return false;
    const Header& header = tables.header();
    // Without a bound, the changes would grow as points times sites.
    const std::uint64_t budget = std::max<std::uint64_t>(1 << 18, 3ULL * load(header.rows[kSites]));
    if (added.points().size() + 2 <= kMaxPoints &&
        added.changes().size() <= std::max(budget, changes_after_thinning_ * 3 / 2)) {
      return true;
    }
    constexpr std::size_t kFewestPoints = 8;
    std::size_t limit = kMaxPoints / 2;
    for (;;) {
      if (!thin_timeline(tables, limit)) return false;
      changes_after_thinning_ = PointWriter(tables).changes().size();
      if (changes_after_thinning_ <= budget * 2 / 3 || limit == kFewestPoints) break;
      limit = std::max<std::size_t>(header.timeline.points * 2 / 3, kFewestPoints);
    }
    const std::uint64_t spans = std::min<std::uint64_t>(kTimeSpans, limit / 2);
    spacing_ = {.moved_bytes = header.now.moved_bytes / spans,
                .microseconds = header.now.microseconds / spans,
                .instructions = header.now.instructions / spans};
    return true;
  }

  // How far apart new points should be, on each axis, to survive the next thinning.
  const Level& spacing() const { return spacing_; }

 private:
  Level spacing_{};
  std::uint64_t changes_after_thinning_ = 0;
};

}  // namespace cairn::ledger
