#include "analysis/holders.h"

#include <algorithm>
#include <map>

namespace cairn {
namespace {

using BytesByPlace = tsl::robin_map<PlaceId, std::uint64_t>;
using AmountByType = tsl::robin_map<StringId, Amount>;

struct HolderDetail {
  std::uint64_t largest_bytes = 0;
  BytesByPlace via;
  BytesByPlace callers;
  AmountByType types;
};

std::vector<TypeShare> type_shares_of(const AmountByType& amounts) {
  std::vector<TypeShare> shares;
  shares.reserve(amounts.size());
  for (const auto& [type, live] : amounts) shares.push_back({type, live});
  std::sort(shares.begin(), shares.end(), [](const TypeShare& left, const TypeShare& right) {
    return std::pair(right.live.bytes, left.type) < std::pair(left.live.bytes, right.type);
  });
  return shares;
}

// Adds up the lines of each function.
std::vector<Share> shares_of(const Blame& blame, const BytesByPlace& bytes_by_place) {
  std::map<std::tuple<StringId, ModuleId, std::uint64_t>, Share> by_function;
  for (const auto& [id, bytes] : bytes_by_place) {
    if (id == PlaceId::none) continue;
    const CodePlace& place = blame.places()[id];
    Share& share = by_function[{place.location.function, place.module, place.offset}];
    share.place = {{place.location.function}, place.module, place.offset, place.language};
    share.bytes += bytes;
  }
  std::vector<Share> shares;
  shares.reserve(by_function.size());
  for (const auto& entry : by_function) shares.push_back(entry.second);
  std::stable_sort(shares.begin(), shares.end(),
                   [](const Share& left, const Share& right) { return left.bytes > right.bytes; });
  return shares;
}

void add_details(const Blame& blame, const Process& process, const Breakdown& breakdown,
                 const Table<PlaceId, std::size_t>& ranks, std::vector<Holder>& holders) {
  std::vector<HolderDetail> details(holders.size());
  for (const SiteId site : process.sites.ids()) {
    const std::uint64_t bytes = breakdown[site].bytes;
    const StackId stack = process.sites[site].stack;
    const std::size_t rank = ranks[blame[stack].blamed];
    if (bytes == 0 || rank >= holders.size()) continue;
    holders[rank].kept_by_runtime &= process.sites[site].kept_by_runtime;
    HolderDetail& detail = details[rank];
    detail.via[blame[stack].via] += bytes;
    detail.callers[blame[stack].caller] += bytes;
    detail.types[process.sites[site].type] += breakdown[site];
    if (bytes > detail.largest_bytes) {
      detail.largest_bytes = bytes;
      holders[rank].largest_stack = stack;
    }
  }
  for (std::size_t rank = 0; rank < holders.size(); ++rank) {
    holders[rank].via = shares_of(blame, details[rank].via);
    holders[rank].callers = shares_of(blame, details[rank].callers);
    holders[rank].types = type_shares_of(details[rank].types);
  }
}

}  // namespace

Holders find_holders(const Blame& blame, const Process& process, const Breakdown& breakdown,
                     std::size_t limit) {
  Table<PlaceId, Amount> live(blame.places().size());
  AmountByType types;
  for (const SiteId site : process.sites.ids()) {
    if (breakdown[site].bytes != 0) types[process.sites[site].type] += breakdown[site];
    live[blame[process.sites[site].stack].blamed] += breakdown[site];
  }

  Holders holders;
  holders.types = type_shares_of(types);
  holders.without_stack = live[PlaceId::none];
  std::vector<PlaceId> order;
  for (const PlaceId place : live.ids()) {
    if (live[place].bytes == 0 || place == PlaceId::none) continue;
    order.push_back(place);
  }
  std::stable_sort(order.begin(), order.end(), [&](PlaceId left, PlaceId right) {
    return live[left].bytes > live[right].bytes;
  });

  Table<PlaceId, std::size_t> ranks(live.size(), limit);
  for (const PlaceId place : order) {
    if (holders.largest.size() < limit) {
      ranks[place] = holders.largest.size();
      holders.largest.push_back({blame.places()[place], live[place]});
    } else {
      ++holders.other_places;
      holders.others += live[place];
    }
  }
  add_details(blame, process, breakdown, ranks, holders.largest);
  return holders;
}

}  // namespace cairn
