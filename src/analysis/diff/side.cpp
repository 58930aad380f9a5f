#include "analysis/diff/side.h"

#include <algorithm>
#include <span>
#include <tuple>

namespace cairn {
namespace {

// What a site adds to its line. Sorting these is much faster than looking each line up.
struct SiteOnLine {
  PlaceKeys keys;
  NameKey part = 0;
  SiteId site{};
  Amount amount;
  std::uint64_t measure = 0;
  NameKey type = 0;
  NameKey callee = 0;
  NameKey caller = 0;

  auto place() const { return std::tie(keys.file, keys.line, keys.function, part); }
};

// The value of a field that has the most bytes.
NameKey commonest(std::span<SiteOnLine> sites, NameKey SiteOnLine::*field) {
  std::ranges::sort(sites, {}, field);
  std::pair<std::uint64_t, NameKey> leader;
  std::pair<std::uint64_t, NameKey> run;
  for (const SiteOnLine& site : sites) {
    run = {(run.second == site.*field ? run.first : 0) + site.amount.bytes, site.*field};
    leader = std::max(leader, run);
  }
  return leader.second;
}

SourceLine line_made_of(std::span<SiteOnLine> sites, const Side& other) {
  const PlaceKeys keys = sites.front().keys;
  SourceLine line{keys.file, keys.line, keys.function, sites.front().part, keys.unqualified};
  for (const SiteOnLine& site : sites) {
    line.blocks += site.amount.blocks;
    line.bytes += site.amount.bytes;
    line.largest_site_bytes = std::max(line.largest_site_bytes, site.amount.bytes);
    line.measure += site.measure;
  }
  line.type = commonest(sites, &SiteOnLine::type);
  line.callee = commonest(sites, &SiteOnLine::callee);
  line.caller = commonest(sites, &SiteOnLine::caller);
  line.type_is_lost = line.type != 0 && !other.has_type(line.type);
  line.file_is_lost = line.file != 0 && !other.chains.has_file(line.file);
  line.function_is_lost = line.function != 0 && !other.chains.has_function(line.function);
  line.caller_is_lost = line.caller != 0 && !other.chains.has_function(line.caller);
  return line;
}

}  // namespace

Side::Side(const HeapView& view, Metric diff_metric, bool both_have_counts, bool both_are_one_run)
    : heap(view),
      metric(diff_metric),
      counted(both_have_counts),
      is_one_run(both_are_one_run),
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
  std::vector<SiteOnLine> sites;
  sites.reserve(links.size());
  for (const SiteId site : links.ids()) {
    if (identifying_amount(site) == Amount() && !is_one_run) continue;
    sites.push_back({chains.keys(links[site]), parts[site], site, identifying_amount(site),
                     measure(site), type(site), callee(site),
                     chains.keys(chains[links[site]].caller).function});
  }
  std::ranges::sort(sites, {}, &SiteOnLine::place);

  lines.clear();
  line_of = Table<SiteId, std::uint32_t>(links.size(), kNoLine);
  for (auto first = sites.begin(), end = first; first != sites.end(); first = end) {
    for (; end != sites.end() && end->place() == first->place(); ++end) {
      line_of[end->site] = static_cast<std::uint32_t>(lines.size());
    }
    lines.push_back(line_made_of({first, end}, other));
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
