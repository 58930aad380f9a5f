#include "analysis/diff/rows.h"

#include <algorithm>
#include <map>

namespace cairn {
namespace {

using RowsByType = std::map<NameKey, DiffRow>;

int direction_of(const DiffRow& row, Metric metric) {
  const std::uint64_t before = measure_of(row.amounts[0], metric);
  const std::uint64_t after = measure_of(row.amounts[1], metric);
  return after == before ? 0 : after > before ? 1 : -1;
}

// Bytes that only changed their label must not show as a gain and a loss. That happens when a type
// is replaced or spelled in another way, and when only one build could tell it.
void add_rows(RowsByType& by_type, Metric metric, std::vector<DiffRow>& rows) {
  const auto unknown = by_type.find(0);
  const int of_unknown = unknown == by_type.end() ? 0 : direction_of(unknown->second, metric);
  bool some_new = false;
  bool some_gone = false;
  bool some_offset_unknown = false;
  for (const auto& [type, row] : by_type) {
    some_new |= row.sites[0].empty();
    some_gone |= row.sites[1].empty();
    some_offset_unknown |= direction_of(row, metric) * of_unknown < 0;
  }
  DiffRow pool;
  for (auto& [type, row] : by_type) {
    const bool is_one_sided = row.sites[0].empty() || row.sites[1].empty();
    if (!(some_new && some_gone && is_one_sided) &&
        !(some_offset_unknown && direction_of(row, metric) != 0)) {
      rows.push_back(std::move(row));
      continue;
    }
    for (std::size_t side = 0; side < 2; ++side) {
      pool.amounts[side] += row.amounts[side];
      pool.sites[side].insert(pool.sites[side].end(), row.sites[side].begin(),
                              row.sites[side].end());
    }
  }
  if (!pool.sites[0].empty() || !pool.sites[1].empty()) rows.push_back(std::move(pool));
}

}  // namespace

std::vector<DiffRow> split_into_rows(const Sides& sides, const Groups& groups) {
  std::vector<RowsByType> by_group(groups.count);
  for (std::size_t side = 0; side < 2; ++side) {
    const Side& here = sides[side];
    for (const SiteId site : here.links.ids()) {
      if (here.line_of[site] == kNoLine) continue;
      const std::uint32_t group = groups.is_unlisted[side][index_of(site)]
                                      ? groups.unlisted
                                      : groups.of_line[side][here.line_of[site]];
      DiffRow& row = by_group[group][group == groups.unlisted ? 0 : here.type(site)];
      row.is_unlisted = group == groups.unlisted;
      row.sites[side].push_back(site);
      row.amounts[side] += here.amount(site);
    }
  }
  std::vector<DiffRow> rows;
  for (RowsByType& by_type : by_group) add_rows(by_type, sides[0].metric, rows);
  for (DiffRow& row : rows) {
    for (std::size_t side = 0; side < 2; ++side) {
      std::ranges::stable_sort(row.sites[side], std::greater(), [&](SiteId site) {
        return std::pair(sides[side].measure(site), sides[side].activity(site));
      });
    }
  }
  return rows;
}

NewNames find_new_names(const Sides& sides, const std::vector<DiffRow>& rows) {
  constexpr int kMostCallers = 64;
  const CallChains& old_chains = sides[0].chains;
  const CallChains& new_chains = sides[1].chains;
  NewNames new_names;
  for (const DiffRow& row : rows) {
    if (row.sites[0].empty() || row.sites[1].empty() || row.is_unlisted) continue;
    LinkId old_link = sides[0].links[row.sites[0].front()];
    LinkId new_link = sides[1].links[row.sites[1].front()];
    for (int depth = 0; depth < kMostCallers; ++depth) {
      if (old_link == LinkId::none || new_link == LinkId::none) break;
      const NameKey old_name = old_chains.keys(old_link).function;
      const NameKey new_name = new_chains.keys(new_link).function;
      if (old_name != new_name) {
        if (new_chains.has_function(old_name) || old_chains.has_function(new_name)) break;
        new_names.try_emplace(old_name, new_name);
      }
      old_link = old_chains[old_link].caller;
      new_link = new_chains[new_link].caller;
    }
  }
  return new_names;
}

Table<SiteId, std::optional<SiteId>> find_successors(const Sides& sides,
                                                     const std::vector<DiffRow>& rows,
                                                     const NewNames& new_names) {
  const std::array paths = {sides[0].chains.path_keys(sides[0].heap.profile, new_names),
                            sides[1].chains.path_keys(sides[1].heap.profile, {})};
  const auto renamed = [&](NameKey name) {
    const auto found = new_names.find(name);
    return found == new_names.end() ? name : found->second;
  };
  // From the closest match to the loosest: all its functions, then only the nearest callers.
  const auto keys_of = [&](std::size_t side, SiteId site) {
    const CallChains& chains = sides[side].chains;
    std::array<NameKey, 4> keys = {paths[side][sides[side].heap.process.sites[site].stack]};
    LinkId link = sides[side].links[site];
    NameKey callers = 0;
    for (const auto& [tier, count] : {std::pair{3U, 1}, {2U, 2}, {1U, 12}}) {
      for (int step = 0; step < count; ++step) {
        link = chains[link].caller;
        callers = combine_keys(callers, renamed(chains.keys(link).function));
      }
      keys[tier] = callers;
    }
    return keys;
  };

  Table<SiteId, std::optional<SiteId>> successors(sides[0].links.size());
  for (const DiffRow& row : rows) {
    if (row.sites[0].empty() || row.sites[1].empty()) continue;
    // The sites that share a key are given out in turn, as both sides have the largest first.
    std::map<NameKey, std::pair<std::vector<SiteId>, std::size_t>> by_key;
    for (const SiteId site : row.sites[1]) {
      for (const NameKey key : keys_of(1, site)) by_key[key].first.push_back(site);
    }
    for (const SiteId site : row.sites[0]) {
      successors[site] = row.sites[1].front();
      for (const NameKey key : keys_of(0, site)) {
        const auto found = by_key.find(key);
        if (found == by_key.end()) continue;
        auto& [choices, turn] = found->second;
        successors[site] = choices[turn++ % choices.size()];
        break;
      }
    }
  }
  return successors;
}

}  // namespace cairn
