#include "analysis/growth.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "analysis/curve.h"
#include "analysis/sampling_error.h"

namespace cairn {
namespace {

constexpr std::size_t kStretches = 12;

// The least that a place held in each of so many equal stretches of the run.
using Floors = std::array<std::uint64_t, kStretches>;

struct FloorTable {
  Table<PlaceId, Floors> floors;
  std::array<std::size_t, kStretches> first_snapshots{};  // The one in force when each begins.
};

FloorTable floors_on(TimeUnit unit, const Blame& blame, const Process& process) {
  const auto length = static_cast<double>(ticks_of(process.timeline.back().time, unit));
  FloorTable table{Table<PlaceId, Floors>(blame.places().size())};
  Table<PlaceId, std::uint64_t> by_place(blame.places().size());
  Breakdown by_site(process.sites.size());
  const auto place_of = [&](SiteId site) { return blame[process.sites[site].stack].blamed; };
  std::size_t begun = 0;
  std::size_t previous = 0;
  const auto begin_stretches_before = [&](double ticks) {
    for (; begun < kStretches && length * static_cast<double>(begun) / kStretches < ticks;
         ++begun) {
      for (const PlaceId place : by_place.ids()) table.floors[place][begun] = by_place[place];
      table.first_snapshots[begun] = previous;
    }
  };
  for (std::size_t index = 0; index < process.timeline.size(); ++index) {
    const Snapshot& snapshot = process.timeline[index];
    if (!snapshot.has_breakdown) continue;
    begin_stretches_before(static_cast<double>(ticks_of(snapshot.time, unit)));
    for (const auto& [site, live] : snapshot.changes)
      by_place[place_of(site)] += live.bytes - std::exchange(by_site[site], live).bytes;
    for (const Holding& change : snapshot.changes) {
      std::uint64_t& floor =
          table.floors[place_of(change.site)][std::max<std::size_t>(begun, 1) - 1];
      floor = std::min(floor, by_place[place_of(change.site)]);
    }
    previous = index;
  }
  begin_stretches_before(length + 1);
  return table;
}

// By how much the floors rise, if they do so steadily; or 0.
std::uint64_t steady_gain(std::span<const std::uint64_t> floors) {
  constexpr std::uint64_t kLeastGain = 1024;
  // A container that doubles rises in few stretches.
  constexpr std::size_t kLeastRises = 3;
  if (floors.back() < floors.front() + kLeastGain) return 0;
  const std::uint64_t gain = floors.back() - floors.front();
  std::size_t rises = 0;
  for (std::size_t index = 1; index < floors.size(); ++index) {
    if (floors[index] + gain / 16 < floors[index - 1]) return 0;
    rises += floors[index] > floors[index - 1] + gain / 64 ? 1 : 0;
  }
  const bool goes_on = floors.back() >= floors[floors.size() / 2] + gain / 4;
  return rises >= kLeastRises && goes_on ? gain : 0;
}

// By place: whether it had all its memory early on, in a run that is long enough to tell. A table
// that is loaded at the start rises steadily by the bytes allocated, but not in time.
Table<PlaceId, std::uint8_t> filled_at_start(const Profile& profile, const Blame& blame,
                                             const Process& process, std::size_t last) {
  constexpr std::uint64_t kShortestRunMicroseconds = 200'000;
  Table<PlaceId, std::uint8_t> is_filled(blame.places().size());
  if (profile.is_attached || process.timeline.back().time.microseconds < kShortestRunMicroseconds) {
    return is_filled;
  }
  const FloorTable table = floors_on(TimeUnit::milliseconds, blame, process);
  for (const PlaceId place : is_filled.ids()) {
    const Floors& floors = table.floors[place];
    is_filled[place] = floors[1] != 0 && floors[last] <= floors[1] ? 1 : 0;
  }
  return is_filled;
}

}  // namespace

std::vector<SteadyGrowth> find_steady_growth(const Profile& profile, const Blame& blame,
                                             const Process& process, std::size_t limit) {
  if (process.timeline.empty()) return {};
  // A program that ends may free everything.
  const std::size_t last = kStretches - (process.ending.kind == Ending::Kind::running ? 1 : 2);
  // After an attach, an older block appears whole when it is first resized, which is no growth.
  const std::size_t first = profile.is_attached ? 1 : 0;
  std::map<PlaceId, std::pair<std::uint64_t, double>> gains;  // Bytes, and those for each second.
  std::size_t shown_snapshot = 0;
  const Table<PlaceId, std::uint8_t> is_filled = filled_at_start(profile, blame, process, last);
  // Under a load that comes and goes, growth is steady only by the bytes that were allocated.
  for (const TimeUnit unit : profile.time_units) {
    const FloorTable table = floors_on(unit, blame, process);
    const std::size_t snapshot = table.first_snapshots[last];
    const std::uint64_t microseconds =
        process.timeline[snapshot].time.microseconds -
        (first == 0 ? 0 : process.timeline[table.first_snapshots[first]].time.microseconds);
    for (const PlaceId place : table.floors.ids()) {
      const std::uint64_t gain =
          steady_gain(std::span(table.floors[place]).first(last + 1).subspan(first));
      if (place == PlaceId::none || is_filled[place] != 0 || gain <= error_of_bytes(profile, gain))
        continue;
      const double rate = microseconds == 0
                              ? 0
                              : static_cast<double>(gain) * 1e6 / static_cast<double>(microseconds);
      if (gains.try_emplace(place, gain, rate).second)
        shown_snapshot = std::max(shown_snapshot, snapshot);
    }
  }
  if (gains.empty()) return {};

  Breakdown held =
      breakdown_at(process, last + 1 == kStretches ? process.timeline.size() - 1 : shown_snapshot);
  for (const SiteId site : process.sites.ids()) {
    if (!gains.contains(blame[process.sites[site].stack].blamed)) held[site] = {};
  }
  std::vector<SteadyGrowth> found;
  for (Holder& holder : find_holders(blame, process, held, SIZE_MAX).largest) {
    const double rate = gains.at(blame[holder.largest_stack].blamed).second;
    found.push_back({std::move(holder), rate});
  }
  std::ranges::stable_sort(found, std::greater(), &SteadyGrowth::bytes_per_second);
  found.resize(std::min(found.size(), limit));
  return found;
}

}  // namespace cairn
