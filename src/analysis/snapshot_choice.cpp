#include "analysis/snapshot_choice.h"

#include <algorithm>
#include <limits>

#include "analysis/curve.h"
#include "analysis/quantity.h"
#include "analysis/totals.h"
#include "base/error.h"

namespace cairn {
namespace {

struct TimeOnAxis {
  TimeUnit unit = TimeUnit::milliseconds;
  std::uint64_t ticks = std::numeric_limits<std::uint64_t>::max();
};

TimeOnAxis parse_time(std::string_view at) {
  if (const auto ticks = parse_duration(at)) return {TimeUnit::milliseconds, *ticks};
  if (const auto ticks = parse_instructions(at)) return {TimeUnit::instructions, *ticks};
  // A bare number could be on any axis.
  if (at.ends_with('b') || at.ends_with('B')) {
    if (const auto ticks = parse_size(at)) return {TimeUnit::bytes, *ticks};
  }
  throw Error("--at={}: expected peak, exit, or a time with its unit, such as 1.5s, 200ms or 10MB",
              at);
}

std::string_view example_on(TimeUnit unit) {
  if (unit == TimeUnit::milliseconds) return "200ms";
  return unit == TimeUnit::bytes ? "10MB" : "20Mi";
}

std::optional<std::size_t> last_breakdown(const Process& process, const TimeOnAxis& until) {
  std::optional<std::size_t> last;
  for (std::size_t index = 0; index < process.timeline.size(); ++index) {
    const Snapshot& snapshot = process.timeline[index];
    if (snapshot.has_breakdown && ticks_of(snapshot.time, until.unit) <= until.ticks) last = index;
  }
  return last;
}

}  // namespace

SnapshotChoice choose_snapshot(const Profile& profile, const Process& process,
                               std::string_view at) {
  const std::optional<std::size_t> peak = peak_with_breakdown(process);
  if (!peak) throw Error("no snapshot of this profile says who holds the memory");
  const auto choice = [&](std::size_t index, bool as_asked, std::string caveat) {
    return SnapshotChoice{index, breakdown_at(process, index), as_asked ? "" : std::move(caveat)};
  };
  if (at == "peak") {
    const std::uint64_t shown = process.timeline[*peak].heap_bytes;
    const std::uint64_t largest = peak_bytes_of(process);
    return choice(*peak, shown == largest,
                  fmt::format("the peak's tree has {} bytes, but another snapshot reaches {}",
                              shown, largest));
  }
  if (at == "exit") {
    SnapshotChoice last =
        choice(last_breakdown(process, {}).value_or(*peak),
               profile.has(Measure::exit) && process.ending.kind != Ending::Kind::running,
               "this profile does not record the exit; this is its last breakdown");
    for (const SiteId site : process.sites.ids()) {
      if (process.sites[site].kept_by_runtime) last.live[site] = {};
    }
    return last;
  }

  const TimeOnAxis time = parse_time(at);
  if (std::count(profile.time_units.begin(), profile.time_units.end(), time.unit) == 0) {
    throw Error("--at={}: this profile does not have that kind of time; try one such as {}", at,
                example_on(profile.time_units.front()));
  }
  const std::optional<std::size_t> index = last_breakdown(process, time);
  if (!index) throw Error("--at={}: the first snapshot with a breakdown comes later", at);
  return choice(*index, time.ticks <= ticks_of(process.timeline.back().time, time.unit),
                fmt::format("the profile ends before {}", at));
}

}  // namespace cairn
