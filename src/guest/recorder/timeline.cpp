#include "guest/recorder/timeline.h"

#include <algorithm>

#include "guest/base/own_memory.h"
#include "guest/recorder/ledger_file.h"
#include "ledger/thinning.h"

namespace cairn::guest {
namespace {

using ledger::Change;
using ledger::Point;

// One of the timeline's two copies. Nothing written to it counts until `commit`.
class TimelineCopy {
 public:
  explicit TimelineCopy(ledger::TimelineState state)
      : state_(state),
        points_table_(ledger::points_table(state)),
        changes_table_(ledger::changes_table(state)),
        change_count_(state.points == 0 ? 0 : points()[state.points - 1].changes_end) {}

  std::span<const Point> points() const {
    return {own_ledger.rows<Point>(points_table_), state_.points};
  }
  std::span<const Change> changes() const {
    return {own_ledger.rows<Change>(changes_table_), change_count_};
  }

  void add_change(std::uint32_t site, ledger::Count live) {
    is_whole_ = is_whole_ && own_ledger.reserve<Change>(changes_table_, change_count_ + 1);
    if (is_whole_)
      own_ledger.rows<Change>(changes_table_)[change_count_++] = Change::of(site, live);
  }
  void add_point(const ledger::Level& level) {
    is_whole_ = is_whole_ && own_ledger.reserve<Point>(points_table_, state_.points + 1);
    if (is_whole_) own_ledger.rows<Point>(points_table_)[state_.points++] = {level, change_count_};
  }
  bool commit() const {
    if (is_whole_) ledger::publish(own_ledger.header().timeline, state_);
    return is_whole_;
  }

 private:
  ledger::TimelineState state_;
  ledger::Table points_table_;
  ledger::Table changes_table_;
  std::uint64_t change_count_;
  bool is_whole_ = true;
};

// The bound on changes, which would otherwise grow as points times sites.
std::uint64_t change_budget() {
  return std::max<std::uint64_t>(1 << 18, std::uint64_t{own_ledger.count(ledger::kSites)} * 3);
}

}  // namespace

bool Timeline::start() {
  *this = {};
  TimelineCopy timeline({});
  const auto* sites = own_ledger.rows<ledger::Site>(ledger::kSites);
  for (std::uint32_t site = 1; site < own_ledger.count(ledger::kSites); ++site) {
    if (sites[site].live().blocks != 0) timeline.add_change(site, sites[site].live());
  }
  timeline.add_point(own_ledger.header().now);
  return timeline.commit();
}

bool Timeline::close_interval() {
  ledger::Header& header = own_ledger.header();
  const std::span touched(own_ledger.rows<Change>(ledger::kTouched), header.rows[ledger::kTouched]);
  const auto* sites = own_ledger.rows<ledger::Site>(ledger::kSites);
  TimelineCopy timeline(header.timeline);
  const ledger::Level last = timeline.points().back().level;
  const bool has_crest = header.crest.height() > last.height() &&
                         (header.crest.moved_bytes != header.now.moved_bytes ||
                          header.crest.stack_bytes != header.now.stack_bytes);
  if (touched.empty() && !has_crest && header.now.stack_bytes == last.stack_bytes) return true;

  const auto add_point = [&](const ledger::Level& level, const auto& held_by) {
    for (Change& before : touched) {
      const ledger::Count held = held_by(sites[before.site]);
      if (held == before.live()) continue;
      timeline.add_change(before.site, held);
      before = Change::of(before.site, held);
    }
    timeline.add_point(level);
  };
  if (has_crest) {
    add_point(header.crest, [&](const auto& site) { return site.live_at_crest(header.epoch); });
  }
  add_point(header.now, [](const auto& site) { return site.live(); });
  if (!timeline.commit()) return false;
  header.rows[ledger::kTouched] = 0;

  const bool is_full =
      timeline.points().size() + 2 > ledger::kMaxPoints ||
      timeline.changes().size() > std::max(change_budget(), changes_after_thinning_ * 3 / 2);
  return !is_full || thin();
}

bool Timeline::thin() {
  constexpr std::size_t kFewestPoints = 8;
  const ledger::Header& header = own_ledger.header();
  std::size_t limit = ledger::kMaxPoints / 2;
  for (;;) {
    if (!keep_only(limit)) return false;
    changes_after_thinning_ = TimelineCopy(header.timeline).changes().size();
    if (changes_after_thinning_ <= change_budget() * 2 / 3 || limit == kFewestPoints) break;
    limit = std::max<std::size_t>(header.timeline.points * 2 / 3, kFewestPoints);
  }
  const std::uint64_t stretches = std::min<std::uint64_t>(ledger::kStretches, limit / 2);
  spacing_bytes_ = header.now.moved_bytes / stretches;
  spacing_microseconds_ = header.now.microseconds / stretches;
  spacing_instructions_ = header.now.instructions / stretches;
  return true;
}

// A dropped point hands its changes on to the next point that stays.
bool Timeline::keep_only(std::size_t limit) {
  const ledger::TimelineState state = own_ledger.header().timeline;
  const TimelineCopy old(state);
  const ledger::PointSet chosen = ledger::choose_points(
      state.points, limit, [&](std::size_t index) { return old.points()[index].level; });
  if (chosen.count() == state.points) return true;

  // For each site, what it was last said to hold; `site` is reused for the point that said so.
  const std::size_t site_count = own_ledger.count(ledger::kSites);
  auto* said = map_private<Change>(site_count);
  if (said == nullptr) return false;
  TimelineCopy thinned({state.thinnings + 1, 0});
  std::uint64_t first_change = 0;
  for (std::uint32_t index = 0; index < state.points; ++index) {
    if (!chosen[index]) continue;
    const Point& point = old.points()[index];
    for (std::uint64_t next = point.changes_end; next > first_change; --next) {
      const Change change = old.changes()[next - 1];
      Change& last = said[change.site];
      if (last.site == index + 1) continue;
      if (last.live() != change.live()) thinned.add_change(change.site, change.live());
      last = Change::of(index + 1, change.live());
    }
    thinned.add_point(point.level);
    first_change = point.changes_end;
  }
  unmap(said, site_count);
  if (!thinned.commit()) return false;
  own_ledger.discard(ledger::changes_table(state));
  return true;
}

}  // namespace cairn::guest
