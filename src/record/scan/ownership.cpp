#include "record/scan/ownership.h"

#include <tsl/robin_map.h>

#include <algorithm>

#include "record/scan/dominators.h"
#include "record/scan/reachability.h"

namespace cairn {
namespace {

using GroupId = std::uint32_t;

struct MixingHash {
  std::size_t operator()(std::uint64_t key) const { return key * 0x9e3779b97f4a7c15 >> 29; }
};

class Grouper {
 public:
  explicit Grouper(RawScan& raw) : groups_(raw.groups) {
    groups_.resize(raw.roots.size());
    for (GroupId root = 0; root < groups_.size(); ++root) places_.push_back({root, 0});
  }

  GroupId root_of(GroupId group) const { return places_[group].root; }

  // A list or a tree is one group, however deep: a site that is among the ancestors joins that one.
  GroupId group_under(GroupId parent, SiteId site, bool is_shared) {
    // Past these, blocks go to an owner higher up, so that the groups take bounded room.
    constexpr std::uint32_t kMostDepth = 64;
    constexpr std::size_t kMostKeys = 200'000;
    if (const auto known = ids_.find(key_of(parent, site, is_shared)); known != ids_.end()) {
      return known->second;
    }
    const GroupId root = root_of(parent);
    if (parent != root && (ids_.size() >= kMostKeys || places_[parent].depth == kMostDepth)) {
      return group_under(ids_.size() >= kMostKeys ? root : groups_[parent].parent, site, is_shared);
    }
    GroupId group = parent;
    while (group != root && groups_[group].site != site) group = groups_[group].parent;
    if (group == root) {
      group = static_cast<GroupId>(groups_.size());
      groups_.push_back({.parent = parent, .site = site, .is_shared = is_shared});
      places_.push_back({root, places_[parent].depth + 1});
    }
    return ids_[key_of(parent, site, is_shared)] = group;
  }

 private:
  struct Place {
    GroupId root;
    std::uint32_t depth;
  };

  static std::uint64_t key_of(GroupId parent, SiteId site, bool is_shared) {
    return std::uint64_t{parent} << 32 | index_of(site) << 1 | (is_shared ? 1 : 0);
  }

  std::vector<RawScan::Group>& groups_;
  std::vector<Place> places_;
  tsl::robin_map<std::uint64_t, GroupId, MixingHash> ids_;
};

SiteId site_of(const ledger::ListedBlock& block) { return static_cast<SiteId>(block.site); }

void count_lost(const HeapGraph& graph, const Reachability& reachability, Scan& scan) {
  for (Node block = 0; block < graph.first_root(); ++block) {
    if (reachability.ranks[block] != Reachability::kLost) continue;
    const Amount amount{graph.blocks[block].size, 1};
    ScannedSite& site = scan.sites[site_of(graph.blocks[block])];
    if (const Node leader = reachability.via[block]; leader == block) {
      site.lost += amount;
    } else {
      site.indirect += amount;
      scan.sites[site_of(graph.blocks[leader])].through += amount;
    }
  }
}

}  // namespace

void count_sites(std::span<ledger::ListedBlock> blocks, RawScan& raw) {
  tsl::robin_map<std::uint32_t, SiteId> ids;
  for (ledger::ListedBlock& block : blocks) {
    const auto number = static_cast<std::uint32_t>(block.site);
    const auto [entry, is_new] = ids.try_emplace(number, static_cast<SiteId>(ids.size()));
    if (is_new) {
      raw.site_numbers.add(number);
      raw.scan.sites.add({});
    }
    block.site = index_of(entry->second) & 0xff'ffff;
    raw.scan.sites[entry->second].live += {block.size, 1};
  }
}

void find_owners(HeapGraph& graph, const FindLink& find_link, RawScan& raw) {
  const Reachability reachability = find_reachable(graph);
  count_lost(graph, reachability, raw.scan);
  const std::vector<Node> dominators = find_dominators(graph, reachability);
  raw.roots = graph.roots;
  Grouper grouper(raw);
  std::vector<GroupId> group_of(graph.node_count());
  for (const Node node : reachability.order) {
    if (node >= graph.first_root()) {
      group_of[node] = node - graph.first_root();
      continue;
    }
    const Node via = reachability.via[node];
    const bool is_shared = dominators[node] == kNoNode;
    const Node owner = is_shared ? via : dominators[node];
    // No block is said to retain what others share, unless it is shared itself.
    const bool goes_to_root = is_shared && !raw.groups[group_of[via]].is_shared;
    const GroupId parent = goes_to_root ? grouper.root_of(group_of[via]) : group_of[owner];
    group_of[node] = grouper.group_under(parent, site_of(graph.blocks[node]), is_shared);
    RawScan::Group& group = raw.groups[group_of[node]];
    // Finding a link reads the process, so it is not done for every block.
    constexpr std::uint64_t kFirstBlocks = 4;
    const std::uint64_t size = graph.blocks[node].size;
    if (group.parent == group_of[owner] &&
        (group.live.blocks < kFirstBlocks || size > group.live.bytes / 2)) {
      RawScan::Link link = find_link(owner, node);
      if (std::ranges::count(group.links, link) == 0) group.links.push_back(std::move(link));
    }
    group.live += {size, 1};
  }
}

}  // namespace cairn
