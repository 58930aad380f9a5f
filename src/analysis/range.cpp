#include "analysis/range.h"

#include <algorithm>
#include <map>

#include "analysis/quantity.h"
#include "analysis/site_table.h"

namespace cairn {
namespace {

// The sites that read alike, and what they hold at the start and at the end.
struct RangeEnds {
  SiteId first_site{};
  std::array<std::uint64_t, 2> bytes{};
};

// By the places of a trace, innermost first.
using EndsByTrace = std::map<std::vector<FrameId>, RangeEnds>;

EndsByTrace ends_by_trace(const Profile& profile, const Process& process,
                          const std::array<Breakdown, 2>& live) {
  SiteTable table;
  const Table<SiteId, StackId> traces = trace_sites(profile, process, table);
  EndsByTrace ends;
  for (const SiteId site : process.sites.ids()) {
    if (live[0][site].bytes == 0 && live[1][site].bytes == 0) continue;
    std::vector<FrameId> places;
    for (StackId trace = traces[site]; trace != StackId::empty;
         trace = table.traces[trace].caller) {
      places.push_back(table.traces[trace].frame);
    }
    RangeEnds& entry = ends.try_emplace(std::move(places), RangeEnds{site}).first->second;
    for (std::size_t side = 0; side < 2; ++side) entry.bytes[side] += live[side][site].bytes;
  }
  return ends;
}

// Massif adds what is under its threshold to the nearest node that it lists: a site whose stack is
// an inner part of the hidden one.
void move_hidden_changes(const EndsByTrace& ends, std::size_t hiding_side, double threshold,
                         Table<SiteId, LiveChange>& changes) {
  for (const auto& [places, here] : ends) {
    const std::uint64_t bytes = here.bytes[1 - hiding_side];
    if (here.bytes[hiding_side] != 0 || static_cast<double>(bytes) > threshold) continue;
    for (std::vector<FrameId> inner = places; !inner.empty();) {
      inner.pop_back();
      const auto sum = ends.find(inner);
      if (sum == ends.end() || sum->second.bytes[hiding_side] < bytes) continue;
      const auto change = static_cast<std::int64_t>(hiding_side == 0 ? bytes : 0 - bytes);
      changes[here.first_site].bytes -= change;
      changes[sum->second.first_site].bytes += change;
      break;
    }
  }
}

}  // namespace

Table<SiteId, LiveChange> changes_over(const Profile& profile, const Process& process,
                                       const SnapshotChoice& range) {
  const std::size_t end = range.index;
  const std::size_t start = range.since.value_or(end);
  const std::array live = {breakdown_at(process, start), breakdown_at(process, end)};
  Table<SiteId, LiveChange> changes;
  for (const SiteId site : process.sites.ids()) {
    changes.add({static_cast<std::int64_t>(live[1][site].bytes - live[0][site].bytes),
                 static_cast<std::int64_t>(live[1][site].blocks - live[0][site].blocks)});
    if (range.leaves_out_runtime && process.sites[site].kept_by_runtime) changes[site] = {};
  }
  if (!process.written_header) return changes;
  const EndsByTrace ends = ends_by_trace(profile, process, live);
  const double percent = threshold_percent_of(profile, process);
  for (std::size_t side = 0; side < 2; ++side) {
    const auto total = static_cast<double>(process.timeline[side == 0 ? start : end].total_bytes());
    move_hidden_changes(ends, side, total * percent / 100, changes);
  }
  return changes;
}

// The highest that the labels name: "in 3 places, all below massif's threshold (1.00%)".
double threshold_percent_of(const Profile& profile, const Process& process) {
  constexpr double kUsualPercent = 1;
  constexpr std::string_view kLead = "'s threshold (";
  if (!process.written_header) return kUsualPercent;
  // Filters forget the trees, and with them the totals that the threshold was a share of.
  const auto has_tree = [](const Snapshot& snapshot) { return !snapshot.written_tree.empty(); };
  if (std::ranges::none_of(process.timeline, has_tree)) return 100;
  std::optional<double> highest;
  for (std::size_t index = 0; index < profile.strings.size(); ++index) {
    std::string_view label = profile.strings[static_cast<StringId>(index)];
    const std::size_t lead = label.find(kLead);
    if (lead == label.npos) continue;
    label.remove_prefix(lead + kLead.size());
    highest = std::max(highest, parse_percent(label.substr(0, label.find(')'))));
  }
  return highest.value_or(kUsualPercent);
}

}  // namespace cairn
