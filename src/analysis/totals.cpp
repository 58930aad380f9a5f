#include "analysis/totals.h"

#include <algorithm>

#include "analysis/execution_tree.h"
#include "profile/breakdown.h"

namespace cairn {
namespace {

void add_counts(const Process& process, Totals& totals) {
  Amount allocated;
  std::uint64_t short_lived_blocks = 0;
  for (const Site& site : process.sites) {
    allocated += site.allocated;
    short_lived_blocks += site.short_lived_blocks;
  }
  totals.allocated = allocated;
  totals.short_lived_blocks = short_lived_blocks;
  if (process.timeline.empty() || !process.timeline.back().has_breakdown) return;

  const Breakdown at_end = breakdown_at(process, process.timeline.size() - 1);
  Amount live;
  Amount kept;
  for (const SiteId site : process.sites.ids()) {
    (process.sites[site].kept_by_runtime ? kept : live) += at_end[site];
  }
  totals.live_at_end = live;
  totals.kept_by_runtime = kept;
}

}  // namespace

Totals totals_of(const Profile& profile, const Process& process) {
  Totals totals;
  totals.peak = largest_snapshot(process);
  if (totals.peak) {
    totals.peak_bytes = process.timeline[*totals.peak].heap_bytes;
    totals.peak_total_bytes = process.timeline[*totals.peak].total_bytes();
  }
  if (profile.has(Measure::allocations)) {
    add_counts(process, totals);
    if (!profile.has(Measure::short_lived)) totals.short_lived_blocks.reset();
    if (!profile.has(Measure::exit)) totals.live_at_end = totals.kept_by_runtime = std::nullopt;
  } else {
    for (const Snapshot& snapshot : process.timeline) {
      totals.peak_total_bytes = std::max(totals.peak_total_bytes, snapshot.total_bytes());
    }
  }
  return totals;
}

bool is_single_moment(const Profile& profile, const Process& process) {
  return is_execution_tree(process) ||
         (process.timeline.size() == 1 && process.timeline[0].time == Moment() &&
          !profile.has(Measure::exit) && !process.written_header);
}

std::optional<std::size_t> peak_with_breakdown(const Process& process) {
  const bool is_marked = process.peak && process.timeline[*process.peak].has_breakdown;
  if (is_marked && (!process.written_header || is_execution_tree(process))) return process.peak;
  std::optional<std::size_t> largest;
  for (std::size_t index = 0; index < process.timeline.size(); ++index) {
    const Snapshot& snapshot = process.timeline[index];
    if (!snapshot.has_breakdown) continue;
    if (!largest || snapshot.heap_bytes > process.timeline[*largest].heap_bytes) largest = index;
  }
  if (!is_marked || !largest) return largest;
  // Massif notices a peak only when something is freed after it.
  const std::uint64_t most = process.timeline[*largest].total_bytes();
  return process.timeline[*process.peak].total_bytes() < most - most / 10 ? largest : process.peak;
}

bool ResidentSplit::is_mostly_not_heap() const {
  constexpr std::uint64_t kWorthMentioning = 32 << 20;
  const std::uint64_t not_heap = sample.resident_bytes() - sample.heap_bytes;
  return not_heap > sample.heap_bytes && not_heap > kWorthMentioning;
}

std::optional<ResidentSplit> largest_resident(const Process& process) {
  if (process.memory.empty()) return std::nullopt;
  const auto largest = std::max_element(process.memory.begin(), process.memory.end(),
                                        [](const auto& left, const auto& right) {
                                          return left.resident_bytes() < right.resident_bytes();
                                        });
  const MemorySample& sample = *largest;
  // Freeing everything at the end still touches a few pages, so what was live is taken from the
  // whole plateau that leads up to the peak. That may have begun just after the sample before it.
  auto plateau = largest;
  const std::uint64_t nearly = sample.resident_bytes() - sample.resident_bytes() / 50;
  while (plateau != process.memory.begin() && plateau[-1].resident_bytes() >= nearly) --plateau;
  const std::uint64_t since = plateau == process.memory.begin() ? 0 : plateau[-1].microseconds;
  // The clock is coarse, so of snapshots that share a time, take the largest.
  std::uint64_t live = 0;
  std::uint64_t latest = 0;
  for (const Snapshot& snapshot : process.timeline) {
    const std::uint64_t time = snapshot.time.microseconds;
    if (time > sample.microseconds) break;
    if (time > latest && time <= since) live = 0;
    latest = time;
    live = std::max(live, snapshot.heap_bytes);
  }
  // Blocks that were never written to are live but not resident.
  live = std::min(live, sample.heap_bytes);
  return ResidentSplit{sample, live, sample.heap_bytes - live};
}

}  // namespace cairn
