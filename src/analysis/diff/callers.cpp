#include "analysis/diff/callers.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace cairn {
namespace {

// One caller's part of a row, on each side.
struct CallerTally {
  NameKey key = 0;  // 0 for what has no caller, or none that can be told.
  std::array<LinkId, 2> links{};
  std::array<Amount, 2> amounts;
  std::array<std::uint64_t, 2> measures{};

  double growth() const {
    return static_cast<double>(measures[1]) - static_cast<double>(measures[0]);
  }
  bool is_only_in(std::size_t side) const { return links[1 - side] == LinkId::none; }
};
using CallerTallies = std::vector<CallerTally>;

// The first is for what has no caller at that level.
CallerTallies tally_callers(const Sides& sides, const DiffRow& row, const NewNames& new_names,
                            std::size_t level) {
  CallerTallies tallies(1);
  tsl::robin_map<NameKey, std::size_t> positions;
  for (std::size_t which = 0; which < 2; ++which) {
    const Side& side = sides[which];
    for (const SiteId site : row.sites[which]) {
      LinkId link = side.links[site];
      for (std::size_t step = 0; step < level; ++step) link = side.chains[link].caller;
      std::size_t position = 0;
      if (link != LinkId::none) {
        NameKey name = side.chains.keys(link).function;
        if (const auto renamed = new_names.find(name); renamed != new_names.end()) {
          name = renamed->second;
        }
        const NameKey key = combine_keys(name, side.chains.place(link).offset);
        position = positions.try_emplace(key, tallies.size()).first->second;
        if (position == tallies.size()) tallies.push_back({key});
      }
      CallerTally& tally = tallies[position];
      tally.links[which] = link;
      tally.amounts[which] += side.amount(site);
      tally.measures[which] += side.measure(site);
    }
  }
  return tallies;
}

template <class Predicate>
void pool_callers_if(CallerTallies& tallies, const Predicate& is_unclear) {
  const auto pooled = std::stable_partition(tallies.begin() + 1, tallies.end(),
                                            [&](const auto& tally) { return !is_unclear(tally); });
  for (const CallerTally& tally : std::span(pooled, tallies.end())) {
    for (std::size_t side = 0; side < 2; ++side) {
      tallies.front().amounts[side] += tally.amounts[side];
      tallies.front().measures[side] += tally.measures[side];
    }
  }
  tallies.erase(pooled, tallies.end());
}

bool mostly_cancel_out(const CallerTallies& tallies) {
  double net = 0;
  double moved = 0;
  for (const CallerTally& tally : tallies) {
    net += tally.growth();
    moved += std::abs(tally.growth());
  }
  return moved > 2 * std::abs(net);
}

// A tail call or inlining in one build moves bytes from a function to its own caller.
bool one_calls_the_other(const Sides& sides, const CallerTally& first, const CallerTally& second) {
  const auto function_of = [&](const CallerTally& tally) {
    const std::size_t side = tally.is_only_in(0) ? 0 : 1;
    return sides[side].chains.keys(tally.links[side]).function;
  };
  return std::ranges::any_of(sides, [&](const Side& side) {
    return side.chains.has_call(function_of(first), function_of(second)) ||
           side.chains.has_call(function_of(second), function_of(first));
  });
}

// Merges the callers whose change may be due only to a change of names. False if no caller's change
// can be trusted.
bool pool_unclear_callers(const Sides& sides, const DiffRow& row, CallerTallies& tallies) {
  const std::array unnamed = tallies.front().measures;
  for (std::size_t side = 0; side < 2; ++side) {
    if (unnamed[side] > 0 && unnamed[side] == measure_of(row.amounts[side], sides[side].metric)) {
      return false;
    }
  }
  // Massif and digests leave out small callers.
  pool_callers_if(tallies, [&](const CallerTally& tally) {
    const auto& [before, after] = tally.measures;
    return (before == 0 && after <= unnamed[0]) || (after == 0 && before <= unnamed[1]);
  });
  if (!mostly_cancel_out(tallies)) return true;

  const auto has_one_only_in = [&](std::size_t side) {
    return std::any_of(tallies.begin() + 1, tallies.end(),
                       [&](const CallerTally& tally) { return tally.is_only_in(side); });
  };
  if (has_one_only_in(0) && has_one_only_in(1)) {
    pool_callers_if(tallies, [](const CallerTally& tally) {
      return tally.is_only_in(0) || tally.is_only_in(1);
    });
    if (!mostly_cancel_out(tallies)) return true;
  }
  const auto [fell, rose] = std::ranges::minmax(tallies, {}, &CallerTally::growth);
  return fell.key != 0 && rose.key != 0 && !one_calls_the_other(sides, fell, rose);
}

}  // namespace

std::vector<CallerShare> split_by_caller(const Sides& sides, const DiffRow& row,
                                         const NewNames& new_names) {
  if (row.is_unlisted || (row.sites[0].size() < 2 && row.sites[1].size() < 2)) return {};
  CallerTallies tallies;
  for (std::size_t level = 1;; ++level) {
    tallies = tally_callers(sides, row, new_names, level);
    const bool some_have_none = tallies.front().measures != std::array<std::uint64_t, 2>{};
    if (tallies.size() + (some_have_none ? 1 : 0) > 2) break;
    if (tallies.size() == 1 || level == kCallerLevels) return {};
  }
  if (!pool_unclear_callers(sides, row, tallies)) return {};
  std::erase_if(tallies, [](const CallerTally& tally) { return tally.growth() == 0; });
  if (tallies.size() == 1 && tallies.front().key == 0) return {};
  std::ranges::stable_sort(tallies, std::greater(), [](const CallerTally& tally) {
    return std::pair(tally.key != 0, std::abs(tally.growth()));
  });

  std::vector<CallerShare> shares;
  for (const CallerTally& tally : tallies) {
    const std::size_t which = tally.is_only_in(0) ? 0 : 1;
    const Side& side = sides[which];
    shares.push_back(
        {tally.key == 0 ? "" : name_of(side.heap.profile, side.chains.place(tally.links[which])),
         tally.amounts[0], tally.amounts[1]});
  }
  return shares;
}

}  // namespace cairn
