#include "analysis/churn.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/languages/language_rules.h"
#include "analysis/sampling_error.h"
#include "base/name_list.h"

namespace cairn {
namespace {

constexpr std::size_t kUnranked = SIZE_MAX;

// The lines that sites are added up by. A wrapper such as xmalloc would hide them all in one.
class ChurnPlaces {
 public:
  ChurnPlaces(const Profile& profile, const Blame& blame)
      : profile_(profile), blame_(blame), is_wrapper_(blame.places().size()) {}

  Attribution of(StackId stack) {
    const Attribution& usual = blame_[stack];
    if (usual.caller == PlaceId::none || !is_wrapper(usual.blamed)) return usual;
    return {usual.caller, usual.blamed};
  }

 private:
  bool is_wrapper(PlaceId id) {
    std::optional<bool>& known = is_wrapper_[id];
    if (known) return *known;
    const CodePlace& place = blame_.places()[id];
    const LanguageRules& rules = rules_of(place.language);
    return known.emplace(rules.is_wrapper(rules.stable_name(name_of(profile_, place))));
  }

  const Profile& profile_;
  const Blame& blame_;
  Table<PlaceId, std::optional<bool>> is_wrapper_;
};

// Profiles do not store the sizes of types, and a vector's smallest block may hold many elements.
// So only the types that every program has are known. 0 for the others.
std::uint64_t element_size_of(const Profile& profile, const ChurnSite& site,
                              std::span<const BlockSample> samples) {
  std::string_view type = profile.strings[site.type];
  if (!site.via || !brief_name_of(profile, *site.via).starts_with("std::vector<") ||
      !type.ends_with("[]")) {
    return 0;
  }
  type.remove_suffix(2);
  if (type.starts_with("unsigned ")) type.remove_prefix(type.find(' ') + 1);
  if (is_any(type, {"char", "signed char"})) return 1;
  if (type == "short") return 2;
  if (is_any(type, {"int", "float"})) return 4;
  if (type.ends_with('*') || is_any(type, {"long", "long long", "double"})) return 8;
  if (type != "std::string") return 0;
  std::uint64_t divisor = 0;
  for (const BlockSample& sample : samples) divisor = std::gcd(divisor, sample.size);
  return divisor == 32 || divisor == 24 ? divisor : 0;  // libstdc++'s, or libc++'s.
}

// One line can allocate other things besides a container that grows, such as a map's nodes.
std::vector<BlockSample> samples_of_growing_stacks(std::span<const BlockSample> samples) {
  std::map<SiteId, std::uint64_t> outgrown;
  for (const BlockSample& sample : samples) {
    if (sample.fate != BlockFate::replaced_by_larger) continue;
    outgrown[sample.site] += sample.fate_weight;
  }
  const std::uint64_t least =
      std::ranges::max_element(outgrown, {}, [](const auto& site) { return site.second; })->second /
      20;
  std::vector<BlockSample> kept;
  std::ranges::copy_if(samples, std::back_inserter(kept), [&](const BlockSample& sample) {
    const auto site = outgrown.find(sample.site);
    return site != outgrown.end() && site->second >= least;
  });
  return kept;
}

// A reserved block takes the place of all the smaller ones that were outgrown.
std::optional<ChurnAdvice> advice_to_reserve(const Profile& profile, const ChurnSite& site,
                                             std::span<const BlockSample> samples) {
  if (site.lifetimes.empty() || site.sizes.empty()) return std::nullopt;
  const auto sizes_of = [&](BlockFate fate) {
    return Distribution::of_sizes_by_fate(samples, site.freed_blocks, fate);
  };
  const Distribution outgrown = sizes_of(BlockFate::replaced_by_larger);
  const std::uint64_t count = outgrown.between(1, UINT64_MAX).blocks;
  // Where sizes vary at random, as many blocks are replaced by smaller ones.
  const std::uint64_t others = sizes_of(BlockFate::replaced_by_other).between(1, UINT64_MAX).blocks;
  if (count < 2 || count < site.allocated.blocks / 4 || others > count / 4) return std::nullopt;

  // A few containers that grow much further than the rest should not set the size.
  constexpr double kLeftOut = 0.03;
  const double share = static_cast<double>(count) / static_cast<double>(site.freed_blocks);
  const std::uint64_t usual = outgrown.quantile(1 - kLeftOut * share) - 1;
  const std::vector<BlockSample> growing = samples_of_growing_stacks(samples);
  const Distribution sizes = Distribution::of_sizes(growing, site.allocated.blocks);
  if (sizes.empty()) return std::nullopt;
  ChurnAdvice advice{ChurnAdvice::Kind::reserve, sizes.first_over(usual).value_or(0),
                     element_size_of(profile, site, growing)};
  if (advice.bytes != 0 && sizes.most() / 2 <= advice.bytes) advice.bytes = sizes.most();
  // Python has no way to reserve.
  if (site.place.language == Language::python) advice.bytes = 0;
  advice.saved = outgrown.between(1, advice.bytes == 0 ? UINT64_MAX : advice.bytes);
  return advice;
}

ChurnAdvice advice_for(const Profile& profile, const ChurnSite& site,
                       std::span<const BlockSample> samples) {
  if (const auto advice = advice_to_reserve(profile, site, samples)) return *advice;
  constexpr std::uint64_t kLeastAllocations = 10;
  const std::uint64_t allocations = site.allocated.blocks;
  if (allocations < kLeastAllocations || site.freed_blocks < allocations / 2) return {};
  // Snapshots can miss a burst of live blocks, but their lifetimes would then be long.
  constexpr std::uint64_t kLongestTemporaryNanoseconds = 1'000'000;
  const bool is_freed_at_once = site.short_lived_blocks > allocations / 2;
  const bool is_temporary =
      is_freed_at_once ||
      (!site.lifetimes.empty() && site.most_live_blocks <= allocations / 100 + 1 &&
       site.lifetimes.quantile(0.5) < kLongestTemporaryNanoseconds);
  if (const std::optional<std::uint64_t> size = site.constant_size(); size && is_temporary) {
    return {ChurnAdvice::Kind::constant_temporary, *size, 0, {site.freed_blocks}};
  }
  if (!is_freed_at_once) return {};
  return {ChurnAdvice::Kind::freed_at_once,
          site.sizes.empty() ? 0 : site.sizes.most(),
          0,
          {site.short_lived_blocks}};
}

void add_most_live(const Process& process, const Table<SiteId, std::size_t>& ranks,
                   std::vector<ChurnSite>& busiest) {
  Table<SiteId, std::uint64_t> by_site(process.sites.size());
  std::vector<std::uint64_t> by_rank(busiest.size());
  for (const Snapshot& snapshot : process.timeline) {
    for (const auto& [site, live] : snapshot.changes) {
      if (ranks[site] == kUnranked) continue;
      by_rank[ranks[site]] += live.blocks - std::exchange(by_site[site], live.blocks);
    }
    for (const Holding& change : snapshot.changes) {
      const std::size_t rank = ranks[change.site];
      if (rank == kUnranked) continue;
      busiest[rank].most_live_blocks = std::max(busiest[rank].most_live_blocks, by_rank[rank]);
    }
  }
}

void add_estimates(const Profile& profile, const Process& process,
                   const Table<SiteId, std::size_t>& ranks, std::vector<ChurnSite>& busiest) {
  std::vector<std::vector<BlockSample>> samples(busiest.size());
  for (const BlockSample& sample : process.samples) {
    if (ranks[sample.site] != kUnranked) samples[ranks[sample.site]].push_back(sample);
  }
  for (std::size_t rank = 0; rank < busiest.size(); ++rank) {
    ChurnSite& site = busiest[rank];
    site.samples = samples[rank].size();
    site.sizes = Distribution::of_sizes(samples[rank], site.allocated.blocks);
    site.lifetimes = Distribution::of_lifetimes(samples[rank], site.freed_blocks);
    site.advice = advice_for(profile, site, samples[rank]);
    Estimate& saved = site.advice.saved;
    saved.error +=
        error_of_blocks(profile, saved.blocks, site.sizes.empty() ? 0 : site.sizes.least());
  }
}

}  // namespace

std::optional<std::uint64_t> ChurnSite::constant_size() const {
  if (allocated.blocks == 1) return allocated.bytes;
  const bool is_constant = sizes.distinct_values() == 1 &&
                           __uint128_t{sizes.least()} * allocated.blocks == allocated.bytes;
  return is_constant ? std::optional(sizes.least()) : std::nullopt;
}

Churn find_churn(const Profile& profile, const Blame& blame, const Process& process,
                 std::size_t limit) {
  ChurnPlaces places(profile, blame);
  Churn churn;
  Table<PlaceId, std::uint64_t> counts(blame.places().size());
  for (const Site& site : process.sites) {
    counts[places.of(site.stack).blamed] += site.allocated.blocks;
    churn.allocations += site.allocated.blocks;
  }
  std::vector<PlaceId> order;
  for (const PlaceId place : counts.ids()) {
    if (counts[place] != 0) order.push_back(place);
  }
  std::ranges::stable_sort(order, std::greater(), [&](PlaceId place) { return counts[place]; });
  churn.other_places = order.size() - std::min(order.size(), limit);
  churn.other_allocations = churn.allocations;
  Table<PlaceId, std::size_t> place_ranks(counts.size(), kUnranked);
  for (const PlaceId place : std::span(order).first(order.size() - churn.other_places)) {
    place_ranks[place] = churn.busiest.size();
    churn.busiest.push_back({blame.places()[place]});
    churn.other_allocations -= counts[place];
  }

  const Table<SiteId, std::uint64_t> freed = freed_blocks_of(process);
  const auto place_if_any = [&](PlaceId place) {
    return place == PlaceId::none ? std::nullopt : std::optional(blame.places()[place]);
  };
  Table<SiteId, std::size_t> ranks(process.sites.size(), kUnranked);
  std::vector<std::uint64_t> most_of_one_stack(churn.busiest.size());
  for (const SiteId id : process.sites.ids()) {
    const Site& site = process.sites[id];
    const Attribution attribution = places.of(site.stack);
    const std::size_t rank = place_ranks[attribution.blamed];
    if (rank == kUnranked || site.allocated.blocks == 0) continue;
    ranks[id] = rank;
    ChurnSite& sum = churn.busiest[rank];
    sum.allocated += site.allocated;
    sum.freed_blocks += freed[id];
    sum.short_lived_blocks += site.short_lived_blocks;
    if (site.allocated.blocks <= most_of_one_stack[rank]) continue;
    most_of_one_stack[rank] = site.allocated.blocks;
    sum.busiest_stack = site.stack;
    sum.type = site.type;
    sum.via = place_if_any(attribution.via);
    sum.caller = place_if_any(attribution.caller);
  }
  add_most_live(process, ranks, churn.busiest);
  add_estimates(profile, process, ranks, churn.busiest);
  return churn;
}

}  // namespace cairn
