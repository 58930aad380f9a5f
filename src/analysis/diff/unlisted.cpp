#include "analysis/diff/unlisted.h"

#include <algorithm>
#include <map>

#include "analysis/range.h"

namespace cairn {
namespace {

// The most that one place can hold and not be listed.
std::uint64_t largest_unlisted_in(const Side& side) {
  std::uint64_t total = 0;
  std::uint64_t unlisted = 0;
  for (const SiteId site : side.links.ids()) {
    total += side.measure(site);
    if (side.links[site] == LinkId::none && side.type(site) == 0) unlisted += side.measure(site);
  }
  if (unlisted == 0) return 0;
  // Massif's threshold is a share of the heap with the allocator's overhead and the stacks.
  std::uint64_t whole = total;
  for (const Snapshot& snapshot : side.heap.process.timeline) {
    if (snapshot.heap_bytes == total) whole = std::max(whole, snapshot.total_bytes());
  }
  const double threshold =
      static_cast<double>(whole) * threshold_percent_of(side.heap.profile, side.heap.process) / 100;
  return threshold < static_cast<double>(unlisted) ? static_cast<std::uint64_t>(threshold)
                                                   : unlisted;
}

// The sites of a line that reach the allocator by the same calls: one node of Massif's tree.
struct InnerPath {
  std::array<std::uint64_t, 2> bytes{};
  std::array<std::vector<SiteId>, 2> sites;
};

struct GroupPaths {
  std::array<std::uint64_t, 2> bytes{};
  std::map<NameKey, InnerPath> paths;
};

std::vector<GroupPaths> paths_by_group(const Sides& sides, const Groups& groups) {
  std::vector<GroupPaths> by_group(groups.count);
  for (std::size_t side = 0; side < 2; ++side) {
    const Side& here = sides[side];
    for (const SiteId site : here.links.ids()) {
      if (here.measure(site) == 0) continue;
      GroupPaths& group = by_group[groups.of_line[side][here.line_of[site]]];
      // Frames are numbered alike only within one run.
      const NameKey key = combine_keys(here.chains.inner_path(here.heap.process.sites[site].stack),
                                       here.is_one_run ? 0 : side);
      group.bytes[side] += here.measure(site);
      group.paths[key].bytes[side] += here.measure(site);
      group.paths[key].sites[side].push_back(site);
    }
  }
  return by_group;
}

// Massif's threshold applies to each node, so it can hide a part of a line. Those small paths of
// `side` that the line's shortfall on the other side has room for are taken to be hidden there.
void mark_hidden_paths(const GroupPaths& group, std::size_t side, std::uint64_t threshold,
                       std::vector<bool>& is_unlisted) {
  if (group.bytes[side] <= group.bytes[1 - side]) return;
  std::vector<const InnerPath*> small;
  for (const auto& [key, path] : group.paths) {
    if (path.bytes[1 - side] == 0 && path.bytes[side] <= threshold) small.push_back(&path);
  }
  std::ranges::stable_sort(small, std::greater(),
                           [&](const InnerPath* path) { return path->bytes[side]; });
  std::uint64_t shortfall = group.bytes[side] - group.bytes[1 - side];
  for (const InnerPath* path : small) {
    // The two sides are seldom of quite the same moment.
    if (path->bytes[side] > shortfall + shortfall / 16) continue;
    shortfall -= std::min(shortfall, path->bytes[side]);
    for (const SiteId site : path->sites[side]) is_unlisted[index_of(site)] = true;
  }
}

}  // namespace

void group_unlisted(const Sides& sides, const std::array<std::vector<std::uint32_t>, 2>& partners,
                    Groups& groups) {
  const std::array largest = {largest_unlisted_in(sides[0]), largest_unlisted_in(sides[1])};
  for (std::size_t side = 0; side < 2; ++side) {
    groups.is_unlisted[side].resize(sides[side].links.size());
  }
  if (largest[0] == 0 && largest[1] == 0) return;
  groups.unlisted = groups.count++;
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t index = 0; index < sides[side].lines.size(); ++index) {
      const SourceLine& line = sides[side].lines[index];
      const bool may_be_unlisted =
          partners[side][index] == kNoLine && line.measure <= largest[1 - side];
      if (may_be_unlisted || line.function == 0) groups.of_line[side][index] = groups.unlisted;
    }
  }
  if (sides[0].counted) return;
  for (const GroupPaths& group : paths_by_group(sides, groups)) {
    for (std::size_t side = 0; side < 2; ++side) {
      mark_hidden_paths(group, side, largest[1 - side], groups.is_unlisted[side]);
    }
  }
}

}  // namespace cairn
