#include "analysis/snapshot_choice.h"

#include <algorithm>
#include <charconv>

#include "analysis/curve.h"
#include "analysis/quantity.h"
#include "analysis/quantity_text.h"
#include "analysis/totals.h"
#include "base/error.h"

namespace cairn {
namespace {

struct TimeOnAxis {
  TimeUnit unit = TimeUnit::milliseconds;
  std::uint64_t ticks = 0;
};

TimeOnAxis parse_time(std::string_view at) {
  if (const auto ticks = parse_duration(at)) return {TimeUnit::milliseconds, *ticks};
  if (const auto ticks = parse_instructions(at)) return {TimeUnit::instructions, *ticks};
  // A bare number could be on any axis.
  if (at.ends_with('b') || at.ends_with('B')) {
    if (const auto ticks = parse_size(at)) return {TimeUnit::bytes, *ticks};
  }
  throw Error(
      "--at={}: expected peak, exit, a time with its unit such as 1.5s, 200ms or 10MB, or "
      "snapshot:N",
      at);
}

std::string_view example_on(TimeUnit unit) {
  if (unit == TimeUnit::milliseconds) return "200ms";
  return unit == TimeUnit::bytes ? "10MB" : "20Mi";
}

template <class Test>
std::optional<std::size_t> last_breakdown(const Process& process, const Test& passes) {
  for (std::size_t index = process.timeline.size(); index-- > 0;) {
    if (process.timeline[index].has_breakdown && passes(index)) return index;
  }
  return std::nullopt;
}

// From "snapshot:12", or from a printed time: "44 ms (snapshot 12)".
std::optional<std::size_t> parse_snapshot_number(std::string_view at) {
  constexpr std::string_view kWord = "snapshot";
  const std::size_t word = at.find(kWord);
  if (word == at.npos) return std::nullopt;
  at.remove_prefix(std::min(at.size(), at.find_first_not_of(": ", word + kWord.size())));
  if (at.ends_with(')')) at.remove_suffix(1);
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(at.begin(), at.end(), number);
  return error == std::errc() && end == at.end() ? std::optional(number) : std::nullopt;
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

// Many snapshots can share a time, above all a rounded one. It then stands for the peak if that is
// among them, since every summary prints the peak's time, and else for the last.
template <class Test>
std::optional<std::size_t> snapshot_with_time(const Process& process, const Test& has_time) {
  for (const std::optional<std::size_t> peak :
       {largest_snapshot(process), peak_with_breakdown(process)}) {
    if (peak && process.timeline[*peak].has_breakdown && has_time(*peak)) return peak;
  }
  if (const std::optional<std::size_t> last = last_breakdown(process, has_time)) return last;
  for (std::size_t index = process.timeline.size(); index-- > 0;) {
    if (has_time(index)) return index;
  }
  return std::nullopt;
}

std::optional<std::size_t> snapshot_printed_as(const Profile& profile, const Process& process,
                                               std::string_view at) {
  const std::string wanted = without_spaces(std::string(at));
  return snapshot_with_time(process, [&](std::size_t index) {
    return std::ranges::any_of(profile.time_units, [&](TimeUnit unit) {
      const std::uint64_t ticks = ticks_of(process.timeline[index].time, unit);
      return wanted == without_spaces(format_ticks(ticks, unit)) ||
             (unit == TimeUnit::bytes && wanted == without_spaces(format_bytes(ticks)));
    });
  });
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
        choice(last_breakdown(process, [](std::size_t) { return true; }).value_or(*peak),
               profile.has(Measure::exit) && process.ending.kind != Ending::Kind::running,
               "this profile does not record the exit; this is its last breakdown");
    for (const SiteId site : process.sites.ids()) {
      if (process.sites[site].kept_by_runtime) last.live[site] = {};
    }
    last.leaves_out_runtime = true;
    return last;
  }

  const auto last_up_to = [&](const auto& is_early_enough) {
    const std::optional<std::size_t> index = last_breakdown(process, is_early_enough);
    if (!index) throw Error("--at={}: the first snapshot with a breakdown comes later", at);
    return *index;
  };
  const auto named = [&](std::size_t wanted) {
    if (wanted >= process.timeline.size()) {
      throw Error("--at={}: the snapshots are numbered 0 to {}", at, process.timeline.size() - 1);
    }
    const std::size_t index = last_up_to([&](std::size_t other) { return other <= wanted; });
    return choice(index, index == wanted,
                  fmt::format("snapshot {} does not say who holds the memory; this is snapshot {}, "
                              "the last before it that does",
                              wanted, index));
  };
  if (const auto number = parse_snapshot_number(at)) return named(*number);
  if (const auto index = snapshot_printed_as(profile, process, at)) return named(*index);

  const TimeOnAxis time = parse_time(at);
  if (std::count(profile.time_units.begin(), profile.time_units.end(), time.unit) == 0) {
    throw Error("--at={}: this profile does not have that kind of time; try one such as {}", at,
                example_on(profile.time_units.front()));
  }
  const auto ticks_at = [&](std::size_t index) {
    return ticks_of(process.timeline[index].time, time.unit);
  };
  const auto is_then = [&](std::size_t index) { return ticks_at(index) == time.ticks; };
  if (const auto index = snapshot_with_time(process, is_then)) return named(*index);
  return choice(last_up_to([&](std::size_t index) { return ticks_at(index) <= time.ticks; }),
                time.ticks <= ticks_at(process.timeline.size() - 1),
                fmt::format("the profile ends before {}", at));
}

SnapshotChoice choose_snapshot_or_range(const Profile& profile, const Process& process,
                                        std::string_view at) {
  const std::size_t dots = at.find("..");
  if (dots == at.npos) return choose_snapshot(profile, process, at);
  if (is_single_moment(profile, process))
    throw Error("--at={}: this file has one moment, and so no range", at);
  const std::string_view from = at.substr(0, dots);
  const std::string_view to = at.substr(dots + 2);
  SnapshotChoice end = choose_snapshot(profile, process, to.empty() ? "exit" : to);
  if (from.empty() || from == "start") {
    end.since = 0;
    return end;
  }
  const SnapshotChoice start = choose_snapshot(profile, process, from);
  if (start.index > end.index) throw Error("--at={}: the range ends before it starts", at);
  if (!start.caveat.empty())
    end.caveat = start.caveat + (end.caveat.empty() ? "" : "; ") + end.caveat;
  end.since = start.index;
  return end;
}

std::string format_snapshot_time(const Profile& profile, const Process& process, std::size_t index,
                                 TimeUnit unit) {
  std::string time = format_ticks(ticks_of(process.timeline[index].time, unit), unit);
  if (snapshot_printed_as(profile, process, time) == index) return time;
  return fmt::format("{} (snapshot {})", time, index);
}

}  // namespace cairn
