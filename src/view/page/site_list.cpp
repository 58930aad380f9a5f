#include "view/page/site_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "analysis/site_table.h"
#include "view/text/units.h"

namespace cairn {
namespace {

constexpr std::size_t kTraceCost = 6;
constexpr std::size_t kRowCost = 16;
constexpr std::size_t kChangeCost = 3;

using SiteKey = decltype(PageSite().key());

struct SiteKeyHash {
  std::size_t operator()(const SiteKey& key) const {
    std::uint64_t hash = 0;
    const auto mix = [&](auto part) {
      hash = (hash ^ index_of(part)) * 0x9e3779b97f4a7c15;
      hash ^= hash >> 32;
    };
    std::apply([&](auto... parts) { (mix(parts), ...); }, key);
    return hash;
  }
};

// Leaves out the calls, places and types that stay under a share.
class Pruner {
 public:
  Pruner(const WeighedSites& weighed, const CodeTable& code)
      : weighed_(weighed),
        by_trace_(weighed.traces.size()),
        by_place_(code.place_count()),
        by_type_(code.type_count()) {
    for (const auto& [site, share, changes] : weighed.sites) {
      by_trace_[site.trace] += share;
      by_type_[site.type] += share;
      for (const PlaceId place :
           {site.attribution.blamed, site.attribution.via, site.attribution.caller}) {
        by_place_[place] += share;
      }
    }
    for (std::size_t index = by_trace_.size() - 1; index > 0; --index) {
      const auto trace = static_cast<StackId>(index);
      by_trace_[weighed.traces[trace].caller] += by_trace_[trace];
    }
  }

  // Past this share, there is nothing left to prune.
  double most_share() const { return 3 * by_trace_[StackId::empty]; }

  // Gives up as soon as the cost is over the budget.
  std::optional<SiteList> list(double least_share, std::size_t budget) const {
    SiteList list{Table<StackId, Call>(1)};
    // For each trace, the longest start of it that is kept.
    Table<StackId, StackId> kept(weighed_.traces.size());
    for (const StackId trace : kept.ids()) {
      if (trace == StackId::empty) continue;
      const auto& [caller, place] = weighed_.traces[trace];
      kept[trace] =
          by_trace_[trace] < least_share ? kept[caller] : list.traces.add({kept[caller], place});
      if (list.traces.size() * kTraceCost > budget) return std::nullopt;
    }

    tsl::robin_map<SiteKey, std::uint32_t, SiteKeyHash> rows[2];  // Whole, and cut.
    std::vector<std::size_t> changes_of_row;
    std::size_t all_changes = 0;
    std::size_t pruned = 0;
    for (const auto& [site, share, changes] : weighed_.sites) {
      const bool is_cut = site.trace != StackId::empty && by_trace_[site.trace] < least_share;
      PageSite row = coarsened(site, is_cut, least_share);
      row.trace = kept[site.trace];
      if (is_cut || row.type != site.type) ++pruned;
      const auto [entry, is_new] =
          rows[is_cut].try_emplace(row.key(), static_cast<std::uint32_t>(list.rows.size()));
      if (is_new) {
        if (is_cut) row.trace = end_cut_trace(row, site.trace, least_share, list.traces);
        list.rows.push_back(row);
        changes_of_row.push_back(0);
      }
      list.row_of_site.push_back(entry->second);
      std::size_t& so_far = changes_of_row[entry->second];
      const std::size_t more = std::min<std::size_t>(changes, weighed_.snapshots - so_far);
      so_far += more;
      all_changes += more;
      list.cost =
          list.traces.size() * kTraceCost + list.rows.size() * kRowCost + all_changes * kChangeCost;
      if (list.cost > budget) return std::nullopt;
    }
    if (pruned > 0) {
      list.pruning = fmt::format(
          "To keep this page quick, {} of {} end in (pruned): calls that stay under {:.2g}% of "
          "every measure are merged. Totals still count them, and cairn sites lists them all.",
          format_count(pruned), format_count(weighed_.sites.size(), "stack"),
          std::min(100 * least_share, 99.0));
    }
    return list;
  }

 private:
  PageSite coarsened(PageSite site, bool is_cut, double least_share) const {
    if (site.type != StringId::empty && by_type_[site.type] < least_share) {
      site.type = CodeTable::kPrunedType;
    }
    if (!is_cut) return site;
    auto& [blamed, via, caller] = site.attribution;
    if (by_place_[blamed] < least_share) site.attribution = {CodeTable::kPrunedPlace};
    if (by_place_[via] < least_share) via = PlaceId::none;
    if (by_place_[caller] < least_share) caller = PlaceId::none;
    return site;
  }

  StackId end_cut_trace(const PageSite& row, StackId whole, double least_share,
                        Table<StackId, Call>& traces) const {
    const StackId end = traces.add({row.trace, CodeTable::kPrunedPlace});
    for (; whole != StackId::empty && by_trace_[whole] < least_share;
         whole = weighed_.traces[whole].caller) {
      if (weighed_.traces[whole].place == row.attribution.blamed)
        return traces.add({end, row.attribution.blamed});
    }
    return end;
  }

  const WeighedSites& weighed_;
  Table<StackId, double> by_trace_;  // With all that it leads to.
  Table<PlaceId, double> by_place_;
  Table<StringId, double> by_type_;
};

}  // namespace

void WeighedSites::add(const Profile& profile, const Blame& blame, const Process& process,
                       CodeTable& code) {
  code.rank_by(profile, blame);
  SiteTable table;
  const Table<SiteId, StackId> trace_of_site = trace_sites(profile, process, table);
  Table<FrameId, PlaceId> places;
  for (const CodePlace& place : table.places) places.add(code.intern(profile, place));
  Table<StackId, StackId> added(table.traces.size());
  for (const StackId trace : added.ids()) {
    const auto& [caller, frame] = table.traces[trace];
    if (trace != StackId::empty) added[trace] = traces.add({added[caller], places[frame]});
  }

  Table<PlaceId, PlaceId> known(blame.places().size());
  const auto translate = [&](PlaceId place) {
    if (place != PlaceId::none && known[place] == PlaceId::none) {
      known[place] = code.intern(profile, blame.places()[place]);
    }
    return known[place];
  };
  for (const SiteId id : process.sites.ids()) {
    const Site& site = process.sites[id];
    const Attribution& attribution = blame[site.stack];
    sites.push_back({{added[trace_of_site[id]],
                      code.intern_type(profile.strings[site.type]),
                      {translate(attribution.blamed), translate(attribution.via),
                       translate(attribution.caller)},
                      site.kept_by_runtime}});
  }
}

SiteList list_sites(const WeighedSites& weighed, const CodeTable& code, std::size_t budget) {
  const Pruner pruner(weighed, code);
  constexpr double kFirstShare = 1e-7;
  for (double share = 0;; share = std::max(kFirstShare, 2 * share)) {
    const bool is_last = share > pruner.most_share();
    if (std::optional<SiteList> list = pruner.list(share, is_last ? SIZE_MAX : budget)) {
      return std::move(*list);
    }
  }
}

nlohmann::json sites_json(const SiteList& list, CodeTable& code) {
  std::vector<std::size_t> caller_distance;
  std::vector<std::uint32_t> place;
  for (const StackId trace : list.traces.ids()) {
    caller_distance.push_back(index_of(trace) - index_of(list.traces[trace].caller));
    place.push_back(code.number_of(list.traces[trace].place));
  }
  const auto column = [&](const auto& number_of) {
    std::vector<std::size_t> numbers;
    numbers.reserve(list.rows.size());
    for (const PageSite& row : list.rows) numbers.push_back(number_of(row));
    return numbers;
  };
  return {{"stacks", {{"callerDistance", caller_distance}, {"place", place}}},
          {"stack", column([](const PageSite& row) { return index_of(row.trace); })},
          {"type", column([&](const PageSite& row) { return code.number_of(row.type); })},
          {"blamed",
           column([&](const PageSite& row) { return code.number_of(row.attribution.blamed); })},
          {"via", column([&](const PageSite& row) { return code.number_of(row.attribution.via); })},
          {"caller",
           column([&](const PageSite& row) { return code.number_of(row.attribution.caller); })},
          {"pruning", list.pruning}};
}

}  // namespace cairn
