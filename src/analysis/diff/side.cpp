#include "analysis/diff/side.h"

#include <algorithm>
#include <map>

namespace cairn {
namespace {

class Ballot {
 public:
  void add(NameKey key, std::uint64_t weight) {
    const std::uint64_t sum = weights_[key] += weight;
    leader_ = std::max(leader_, {sum, key});
  }
  NameKey winner() const { return leader_.second; }

 private:
  std::map<NameKey, std::uint64_t> weights_;
  std::pair<std::uint64_t, NameKey> leader_;
};

struct LineInTheMaking {
  SourceLine line;
  Ballot types;
  Ballot callees;
  Ballot callers;
  std::vector<SiteId> sites;
};

}  // namespace

Side::Side(const HeapView& view, Metric diff_metric, bool both_have_counts)
    : heap(view),
      metric(diff_metric),
      counted(both_have_counts),
      chains(view.profile, view.process),
      parts(view.process.sites.size()),
      types_(view.profile.strings.size()) {
  for (const Site& site : heap.process.sites) {
    links.add(chains.blamed(site.stack));
    if (site.type == StringId::empty || types_[site.type] != 0) continue;
    types_[site.type] = key_of_name(stable_type_name(heap.profile.strings[site.type]));
    all_types_.insert(types_[site.type]);
  }
}

Amount Side::amount(SiteId site) const {
  if (!counted) return {heap.live[site].bytes};
  return metric == Metric::live ? heap.live[site] : heap.process.sites[site].allocated;
}

Amount Side::identifying_amount(SiteId site) const {
  if (!counted) return {heap.live[site].bytes};
  // A forked child holds blocks that it never allocated.
  const Amount& allocated = heap.process.sites[site].allocated;
  return allocated == Amount() ? heap.live[site] : allocated;
}

std::uint64_t Side::activity(SiteId site) const {
  return counted ? identifying_amount(site).blocks : identifying_amount(site).bytes;
}

NameKey Side::callee(SiteId site) const {
  const StackId stack = heap.process.sites[site].stack;
  return links[site] == chains.blamed(stack) ? chains.keys(chains.callee(stack)).unqualified : 0;
}

void Side::gather_lines(const Side& other) {
  std::map<std::tuple<NameKey, std::uint64_t, NameKey, NameKey>, LineInTheMaking> by_place;
  for (const SiteId site : links.ids()) {
    const Amount identifying = identifying_amount(site);
    if (identifying == Amount()) continue;
    const PlaceKeys& keys = chains.keys(links[site]);
    LineInTheMaking& making = by_place[{keys.file, keys.line, keys.function, parts[site]}];
    if (making.sites.empty())
      making.line = {keys.file, keys.line, keys.function, parts[site], keys.unqualified};
    making.sites.push_back(site);
    making.line.blocks += identifying.blocks;
    making.line.bytes += identifying.bytes;
    making.line.largest_site_bytes = std::max(making.line.largest_site_bytes, identifying.bytes);
    making.line.measure += measure(site);

    making.types.add(type(site), identifying.bytes);
    making.callees.add(callee(site), identifying.bytes);
    making.callers.add(chains.keys(chains[links[site]].caller).function, identifying.bytes);
  }

  lines.clear();
  line_of = Table<SiteId, std::uint32_t>(links.size(), kNoLine);
  for (const auto& [place, making] : by_place) {
    for (const SiteId site : making.sites) line_of[site] = static_cast<std::uint32_t>(lines.size());
    SourceLine& line = lines.emplace_back(making.line);
    line.type = making.types.winner();
    line.callee = making.callees.winner();
    line.caller = making.callers.winner();
    line.type_is_lost = line.type != 0 && !other.all_types_.contains(line.type);
    line.file_is_lost = line.file != 0 && !other.chains.has_file(line.file);
    line.function_is_lost = line.function != 0 && !other.chains.has_function(line.function);
    line.caller_is_lost = line.caller != 0 && !other.chains.has_function(line.caller);
  }
  measure_distances();
}

void Side::measure_distances() {
  tsl::robin_map<NameKey, std::uint64_t> first_lines;
  SourceLine* previous = nullptr;
  for (SourceLine& line : lines) {
    if (line.line == 0 || line.part != 0) continue;
    const NameKey function = combine_keys(line.file, line.function);
    line.offset = line.line - first_lines.try_emplace(function, line.line).first->second;
    if (previous != nullptr && previous->file == line.file) {
      previous->gap_after = line.gap_before = line.line - previous->line;
    }
    previous = &line;
  }
}

}  // namespace cairn
