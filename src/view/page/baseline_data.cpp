#include "view/page/baseline_data.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/peak_certainty.h"
#include "analysis/snapshot_choice.h"
#include "base/plain_text.h"
#include "view/page/process_data.h"
#include "view/page/site_list.h"
#include "view/text/diff/change_words.h"
#include "view/text/findings.h"

namespace cairn {
namespace {

constexpr std::size_t kMostChanges = 1000;

// One diff. Its columns have an entry for each new site, and then for each old one.
struct Comparison {
  std::string_view name;
  Diff diff;
  std::vector<std::uint64_t> before;
  std::vector<std::uint64_t> after;
};

Comparison compare_by(std::string_view name, Metric metric, const HeapView& before,
                      const HeapView& after) {
  const std::size_t new_sites = after.process.sites.size();
  const std::vector<std::uint64_t> zeros(new_sites + before.process.sites.size());
  Comparison result{name, diff_heaps(before, after, {metric, true}), zeros, zeros};
  const auto measure = [&](const HeapView& heap, SiteId site) {
    return measure_of(metric == Metric::live ? heap.live[site] : heap.process.sites[site].allocated,
                      metric);
  };
  for (const SiteId site : after.process.sites.ids()) {
    result.after[index_of(site)] = measure(after, site);
  }
  // Under its successor's stack, renamed and moved code does not show as a gain and a loss.
  for (const SiteId site : before.process.sites.ids()) {
    const std::optional<SiteId> successor = result.diff.successors[site];
    result.before[successor ? index_of(*successor) : new_sites + index_of(site)] +=
        measure(before, site);
  }
  return result;
}

std::vector<Comparison> compare_by_all(const ComparedProcess& before, const ComparedProcess& after,
                                       std::vector<std::string>& warnings) {
  std::vector<Comparison> comparisons;
  const auto add = [&](std::string_view name, Metric metric, std::string_view at) {
    const SnapshotChoice old_choice = choose_snapshot(before.profile, before.process, at);
    const SnapshotChoice new_choice = choose_snapshot(after.profile, after.process, at);
    if (name == "peak" && !old_choice.caveat.empty())
      warnings.push_back("Baseline: " + old_choice.caveat);
    if (name == "peak" && !new_choice.caveat.empty()) warnings.push_back(new_choice.caveat);
    comparisons.push_back(compare_by(name, metric,
                                     {before.profile, before.process, old_choice.live},
                                     {after.profile, after.process, new_choice.live}));
  };
  add("peak", Metric::live, "peak");
  if (before.profile.has(Measure::allocations) && after.profile.has(Measure::allocations)) {
    add("leaked", Metric::live, "exit");
    add("allocated", Metric::allocated, "peak");
    add("allocations", Metric::count, "peak");
  }
  return comparisons;
}

nlohmann::json changes_of(const Diff& diff, Subject subject) {
  nlohmann::json rows = nlohmann::json::array();
  const std::vector<ChangeWords> worded = word_changes(diff, subject, kMostChanges);
  for (const ChangeWords& words : worded) {
    // The last row may stand for all the rest.
    const std::size_t end = &words == &worded.back() ? diff.changes.size() : rows.size() + 1;
    Change sum;
    for (std::size_t index = rows.size(); index < end; ++index) {
      sum.before += diff.changes[index].before;
      sum.after += diff.changes[index].after;
    }
    const std::string whole = words.is_rest ? "" : diff.changes[rows.size()].blamed().function;
    rows.push_back(
        {{"short", words.function},
         {"whole", printable(whole)},
         {"source", words.source},
         {"type", {{"whole", words.type}, {"short", brief_type_name(subject, words.type)}}},
         {"how", words.how},
         {"notes", words.notes},
         {"before", measure_of(sum.before, diff.metric)},
         {"after", measure_of(sum.after, diff.metric)}});
  }
  return rows;
}

void weigh_comparison(const Comparison& comparison, WeighedSites& weighed) {
  const Diff& diff = comparison.diff;
  const auto whole =
      static_cast<double>(std::max({measure_of(diff.before, diff.metric),
                                    measure_of(diff.after, diff.metric), std::uint64_t{1}}));
  for (std::size_t site = 0; site < weighed.sites.size(); ++site) {
    const auto part =
        static_cast<double>(std::max(comparison.before[site], comparison.after[site]));
    weighed.sites[site].share = std::max(weighed.sites[site].share, part / whole);
  }
}

std::vector<std::uint64_t> by_row(const SiteList& list, const std::vector<std::uint64_t>& by_site) {
  std::vector<std::uint64_t> sums(list.rows.size());
  for (std::size_t site = 0; site < by_site.size(); ++site)
    sums[list.row_of_site[site]] += by_site[site];
  return sums;
}

// For each row of the list, which of the shown changes it is a part of; the last may be many.
std::vector<int> change_by_row(const SiteList& list, const Diff& diff, std::size_t new_sites,
                               std::size_t shown_changes) {
  std::vector<int> changes(list.rows.size(), -1);
  for (std::size_t index = 0; index < diff.changes.size(); ++index) {
    const auto change = static_cast<int>(std::min(index, shown_changes - 1));
    const auto& [before, after] = diff.sites_of_changes[index];
    for (const SiteId site : before) changes[list.row_of_site[new_sites + index_of(site)]] = change;
    for (const SiteId site : after) changes[list.row_of_site[index_of(site)]] = change;
  }
  return changes;
}

}  // namespace

nlohmann::json baseline_json(const ComparedProcess& before, const ComparedProcess& after,
                             CodeTable& code, std::vector<std::string>& warnings) {
  for (const std::string& warning : before.profile.warnings)
    warnings.push_back("Baseline: " + warning);
  if (const PeakCertainty peak = peak_certainty_of(before.profile, before.process);
      !peak.is_vouched_for()) {
    warnings.push_back("Baseline: " + std::string(peak.reason));
  }
  if (before.profile.subject != after.profile.subject) {
    warnings.emplace_back(
        "The baseline measures another kind of memory: heap blocks, pages or Java objects");
  }
  const std::vector<Comparison> comparisons = compare_by_all(before, after, warnings);
  WeighedSites weighed;
  weighed.add(after.profile, Blame(after.profile), after.process, code);
  weighed.add(before.profile, Blame(before.profile), before.process, code);
  for (const Comparison& comparison : comparisons) weigh_comparison(comparison, weighed);
  const SiteList list = list_sites(weighed, code, kPageBudget);

  nlohmann::json data = {{"command", command_line_of(before.process)},
                         {"isEstimated", before.profile.sample_interval_bytes != 0},
                         {"timeUnits", time_units_json(before.profile)},
                         {"timeline", heap_curve_json(before.process)},
                         {"sites", sites_json(list, code)}};
  for (const Comparison& comparison : comparisons) {
    const nlohmann::json changes = changes_of(comparison.diff, after.profile.subject);
    data["comparisons"][std::string(comparison.name)] = {
        {"before", by_row(list, comparison.before)},
        {"after", by_row(list, comparison.after)},
        {"changeOfSite",
         change_by_row(list, comparison.diff, after.process.sites.size(), changes.size())},
        {"changes", changes}};
  }
  return data;
}

}  // namespace cairn
