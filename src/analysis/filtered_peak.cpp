#include "analysis/filtered_peak.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/processes.h"
#include "analysis/totals.h"

namespace cairn {
namespace {

std::uint64_t excess_of(std::uint64_t bytes, std::uint64_t over) {
  return bytes - std::min(bytes, over);
}

// For each site, the bytes that it allocated and freed again between snapshots. Between any two
// snapshots it can have been at most that far above the higher of its levels, or below the lower.
Table<SiteId, std::uint64_t> unseen_bytes_by_site(const Process& process) {
  Table<SiteId, std::uint64_t> unseen;
  for (const Site& site : process.sites) unseen.add(site.allocated.bytes);
  Table<SiteId, std::uint64_t> live(process.sites.size());
  for (const Snapshot& snapshot : process.timeline) {
    // A forked child starts with blocks that it did not allocate.
    const bool is_first = &snapshot == &process.timeline.front();
    for (const auto& [site, now] : snapshot.changes) {
      if (!is_first) unseen[site] = excess_of(unseen[site], excess_of(now.bytes, live[site]));
      live[site] = now.bytes;
    }
  }
  return unseen;
}

// Sums over all sites, for the time between two snapshots.
struct IntervalSums {
  std::uint64_t kept_high = 0;      // Of the higher of each kept site's two levels.
  std::uint64_t dropped_low = 0;    // Of the lower of each dropped site's.
  std::uint64_t dropped_floor = 0;  // Of the same, each less its unseen bytes.

  // Replaces one site's level in the sums.
  void move(bool is_kept, std::uint64_t unseen, std::uint64_t from, std::uint64_t to) {
    (is_kept ? kept_high : dropped_low) += to - from;
    if (!is_kept) dropped_floor += excess_of(to, unseen) - excess_of(from, unseen);
  }
};

// In each interval, the kept sites held no more than they could have allocated, and no more than
// the whole heap less what the dropped sites surely held.
std::uint64_t most_between_snapshots(const Profile& profile, const Process& process,
                                     const Table<SiteId, SiteFate>& fates) {
  const Table<SiteId, std::uint64_t> unseen = unseen_bytes_by_site(process);
  std::uint64_t kept_unseen = 0;
  for (const SiteId site : fates.ids()) {
    if (fates[site] != SiteFate::dropped) kept_unseen += unseen[site];
  }
  const std::uint64_t whole_peak = peak_bytes_of(process);

  Table<SiteId, std::uint64_t> live(process.sites.size());
  IntervalSums at_rest;
  std::uint64_t most = 0;
  const Snapshot* before = nullptr;
  for (const Snapshot& after : process.timeline) {
    IntervalSums sums = at_rest;
    std::uint64_t seen_bytes = 0;
    for (const auto& [site, now] : after.changes) {
      const bool is_kept = fates[site] != SiteFate::dropped;
      const std::uint64_t from = std::exchange(live[site], now.bytes);
      const auto [low, high] = std::minmax(from, now.bytes);
      sums.move(is_kept, unseen[site], from, is_kept ? high : low);
      at_rest.move(is_kept, unseen[site], from, now.bytes);
      seen_bytes += high - low;
    }
    if (before != nullptr) {
      std::uint64_t whole = whole_peak;
      std::uint64_t unseen_here = UINT64_MAX;
      // The native recorder keeps each interval's highest point, and counts every byte that moves.
      if (!profile.traits().is_garbage_collected) {
        whole = std::min(whole, std::max(before->heap_bytes + before->stack_bytes,
                                         after.heap_bytes + after.stack_bytes));
        const std::uint64_t moved = after.time.bytes - before->time.bytes;
        if (moved >= seen_bytes) unseen_here = (moved - seen_bytes) / 2;
      }
      const std::uint64_t dropped =
          std::max(sums.dropped_floor, excess_of(sums.dropped_low, unseen_here));
      most = std::max(most, std::min(sums.kept_high + std::min(kept_unseen, unseen_here),
                                     excess_of(whole, dropped)));
    }
    before = &after;
  }
  return most;
}

std::uint64_t most_at_snapshots(const Process& process, const Table<SiteId, SiteFate>& fates,
                                bool with_doubtful) {
  Table<SiteId, std::uint64_t> live(process.sites.size());
  std::uint64_t total = 0;
  std::uint64_t most = 0;
  for (const Snapshot& snapshot : process.timeline) {
    for (const auto& [site, now] : snapshot.changes) {
      if (fates[site] == SiteFate::kept || (with_doubtful && fates[site] != SiteFate::dropped)) {
        total += now.bytes - std::exchange(live[site], now.bytes);
      }
    }
    most = std::max(most, total);
  }
  return most;
}

}  // namespace

std::optional<Bounds> bound_filtered_peak(const Profile& profile, const Process& process,
                                          const Table<SiteId, SiteFate>& fates) {
  const bool is_collected = profile.traits().is_garbage_collected;
  // HPROF's text knows nothing but its tables, filtered or not.
  if (is_collected && !is_recorded(process)) return std::nullopt;
  if (is_single_moment(profile, process)) return std::nullopt;
  const std::uint64_t seen = most_at_snapshots(process, fates, /*with_doubtful=*/true);
  Bounds bounds{most_at_snapshots(process, fates, /*with_doubtful=*/false), peak_bytes_of(process)};
  if (is_recorded(process)) {
    bounds.most = std::max(seen, most_between_snapshots(profile, process, fates));
    for (const SiteId site : fates.ids()) {
      if (is_collected || fates[site] != SiteFate::kept) continue;
      bounds.least = std::clamp(mean_block_bytes(process.sites[site]), bounds.least, bounds.most);
    }
  }
  // Any snapshot may then be up to 1% below the highest level of its interval.
  if (process.has_unordered_events && process.peak_bounds) {
    bounds.most += process.peak_bounds->most / 100;
  }
  return bounds == Bounds{seen, seen} ? std::nullopt : std::optional(bounds);
}

std::uint64_t mean_block_bytes(const Site& site) {
  return site.allocated.bytes / std::max<std::uint64_t>(site.allocated.blocks, 1);
}

void warn_of_approximate_peak(Profile& profile) {
  const auto largest = std::ranges::max_element(profile.processes, {}, [](const Process& process) {
    return process.peak_bounds.value_or(Bounds()).most;
  });
  const std::optional<Bounds> bounds = largest->peak_bounds;
  if (!bounds) return;
  const std::string whose =
      profile.processes.size() == 1
          ? ""
          : fmt::format(" of process #{}", largest - profile.processes.begin() + 1);
  const std::string truth = bounds->least == bounds->most
                                ? std::to_string(bounds->most)
                                : fmt::format("between {} and {}", bounds->least, bounds->most);
  profile.warnings.push_back(fmt::format(
      "{}: it is the highest snapshot, and the true peak{} is {} bytes",
      largest->has_unordered_events
          ? "the peak is approximate, as the threads allocated too fast to be put in order"
          : "the filtered peak is approximate",
      whose, truth));
}

}  // namespace cairn
