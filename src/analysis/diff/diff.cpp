#include "analysis/diff/diff.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "analysis/diff/callers.h"
#include "analysis/diff/rows.h"
#include "analysis/sampling_error.h"
#include "base/error.h"

namespace cairn {
namespace {

// A row that pools several types has a type only if one of them is most of it. Against a profile
// without types, the rest must also be too little to be what changed.
std::string_view main_type_of(const Sides& sides, const DiffRow& row, std::size_t which) {
  const Side& side = sides[which];
  const std::uint64_t total = measure_of(row.amounts[which], side.metric);
  std::uint64_t rest = total / 2;
  if (!sides[1 - which].has_types()) {
    rest = std::min(rest, distance_between(row.amounts[0], row.amounts[1], side.metric) / 2);
  }
  std::map<NameKey, std::uint64_t> by_type;
  for (const SiteId site : row.sites[which]) {
    if ((by_type[side.type(site)] += side.measure(site)) >= total - rest) {
      return side.heap.profile.strings[side.heap.process.sites[site].type];
    }
  }
  return "";
}

std::optional<BlamedPlace> blamed_in(const Sides& sides, const DiffRow& row, std::size_t which) {
  const Side& side = sides[which];
  if (row.is_unlisted) return BlamedPlace();
  const std::vector<SiteId>& sites = row.sites[which];
  if (sites.empty()) return std::nullopt;
  const Profile& profile = side.heap.profile;
  const LinkId link = side.chains.blamed(side.heap.process.sites[sites.front()].stack);
  const CodePlace& place = side.chains.place(link);
  return BlamedPlace{link == LinkId::none ? "" : name_of(profile, place),
                     std::string(profile.strings[place.location.file]),
                     place.location.line,
                     profile.modules[place.module].path,
                     std::string(main_type_of(sides, row, which)),
                     place.language};
}

// Two moments of one process, whose lines need no pairing.
bool is_one_run(const HeapView& before, const HeapView& after) {
  return before.process == after.process && before.profile.stacks == after.profile.stacks &&
         before.profile.frames == after.profile.frames &&
         before.profile.strings == after.profile.strings &&
         before.profile.modules == after.profile.modules;
}

// The largest first. Ties are broken in a way that does not depend on which side is the old one.
void sort_rows(const Sides& sides, std::vector<DiffRow>& rows) {
  for (DiffRow& row : rows) {
    for (std::size_t which = 0; which < 2; ++which) {
      if (row.sites[which].empty()) continue;
      const SiteId site = row.sites[which].front();
      const SourceLine& line = sides[which].lines[sides[which].line_of[site]];
      row.identity += combine_keys(line.function + line.file + line.line, sides[which].type(site));
    }
  }
  std::ranges::sort(rows, std::greater(), [&](const DiffRow& row) {
    return std::pair(distance_between(row.amounts[0], row.amounts[1], sides[0].metric),
                     row.identity);
  });
}

// Of one side's part in a row.
class SamplingError {
 public:
  SamplingError(const HeapView& heap, const Amount& total, Metric metric)
      : profile_(heap.profile),
        metric_(metric),
        turnover_(metric == Metric::live ? turnover_at(heap.process, total.bytes) : Turnover{}) {}

  double of(const Amount& amount) const {
    return static_cast<double>(metric_ == Metric::count
                                   ? error_of_blocks(profile_, amount.blocks, 0)
                                   : error_of_bytes(profile_, amount.bytes, turnover_));
  }

 private:
  const Profile& profile_;
  Metric metric_;
  Turnover turnover_;
};

}  // namespace

BlamedPlace Change::blamed() const {
  BlamedPlace shown = new_place ? *new_place : old_place.value_or(BlamedPlace());
  if (!new_has_types && old_place) shown.type = old_place->type;
  return shown;
}

std::string Change::sole_caller(Metric metric) const {
  if (callers.empty()) return "";
  std::uint64_t others = 0;
  for (const CallerShare& other : std::span(callers).subspan(1)) {
    others += distance_between(other.before, other.after, metric);
  }
  return others <= distance_between(before, after, metric) / 100 ? callers.front().function : "";
}

Diff diff_heaps(const HeapView& before, const HeapView& after, const DiffOptions& options) {
  Diff diff{options.metric,
            before.profile.has(Measure::allocations) && after.profile.has(Measure::allocations)};
  if (diff.metric != Metric::live && !diff.has_blocks) {
    throw Error("Massif's formats have only live bytes, so allocations cannot be compared");
  }
  const bool one_run = is_one_run(before, after);
  Sides sides = {Side(before, diff.metric, diff.has_blocks, one_run),
                 Side(after, diff.metric, diff.has_blocks, one_run)};
  std::vector<DiffRow> rows = split_into_rows(sides, group_lines(sides));
  const NewNames new_names = find_new_names(sides, rows);
  if (options.with_successors) diff.successors = find_successors(sides, rows, new_names);
  for (DiffRow& row : rows) {
    row.callers = split_by_caller(sides, row, new_names);
    diff.before += row.amounts[0];
    diff.after += row.amounts[1];
  }
  std::erase_if(rows, [&](const DiffRow& row) {
    return distance_between(row.amounts[0], row.amounts[1], diff.metric) == 0 &&
           row.callers.empty();
  });
  sort_rows(sides, rows);
  const SamplingError old_error(before, diff.before, diff.metric);
  const SamplingError new_error(after, diff.after, diff.metric);
  for (DiffRow& row : rows) {
    const double error = std::hypot(old_error.of(row.amounts[0]), new_error.of(row.amounts[1]));
    diff.changes.push_back({blamed_in(sides, row, 0), blamed_in(sides, row, 1), row.amounts[0],
                            row.amounts[1], std::move(row.callers), sides[1].has_types(),
                            static_cast<std::uint64_t>(error)});
    if (options.with_successors) diff.sites_of_changes.push_back(std::move(row.sites));
  }
  return diff;
}

Diff diff_from_nothing(const HeapView& heap, Metric metric) {
  return diff_heaps({Profile(), Process(), Breakdown()}, heap, {metric});
}

std::uint64_t measure_of(const Amount& amount, Metric metric) {
  return metric == Metric::count ? amount.blocks : amount.bytes;
}

std::uint64_t distance_between(const Amount& before, const Amount& after, Metric metric) {
  const std::uint64_t first = measure_of(before, metric);
  const std::uint64_t second = measure_of(after, metric);
  return std::max(first, second) - std::min(first, second);
}

}  // namespace cairn
