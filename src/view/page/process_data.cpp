#include "view/page/process_data.h"

#include <algorithm>
#include <array>
#include <functional>
#include <nlohmann/json.hpp>
#include <numeric>

#include "analysis/peak_certainty.h"
#include "analysis/processes.h"
#include "analysis/range.h"
#include "analysis/shared_holdings.h"
#include "base/plain_text.h"
#include "view/page/allocation_data.h"
#include "view/page/scan_data.h"
#include "view/page/site_list.h"
#include "view/text/findings.h"
#include "view/text/holder_table.h"

namespace cairn {
namespace {

using nlohmann::json;

constexpr std::size_t kMostGrowing = 3;

template <class Rows, class Field>
json column_of(const Rows& rows, const Field& field) {
  json column = json::array();
  for (const auto& row : rows) column.push_back(std::invoke(field, row));
  return column;
}

template <class Number>
json number_or_null(const std::optional<Number>& number) {
  return number ? json(*number) : json();
}

json amount_or_null(const std::optional<Amount>& amount) {
  return amount ? json{{"bytes", amount->bytes}, {"blocks", amount->blocks}} : json();
}

json resident_parts(const Profile& profile, const ResidentSplit& split) {
  const MemorySample& sample = split.sample;
  std::vector<std::pair<std::string_view, std::uint64_t>> parts = {{"files", sample.file_bytes},
                                                                   {"stacks", sample.stack_bytes}};
  if (profile.is_attached) {
    parts.clear();  // Older blocks would pass for free space.
  } else if (profile.traits().is_garbage_collected) {
    parts = {{"Java heap", sample.heap_bytes},
             {"native", sample.anonymous_bytes + sample.stack_bytes},
             {"files", sample.file_bytes}};
  } else if (profile.subject == Subject::heap_blocks) {
    parts.insert(parts.end(), {{"live heap", split.live_heap_bytes},
                               {"allocator", split.allocator_bytes},
                               {"other mappings", sample.anonymous_bytes}});
  } else {
    parts.emplace_back("anonymous", sample.heap_bytes + sample.anonymous_bytes);
  }
  return {{"bytes", sample.resident_bytes()}, {"parts", parts}};
}

json totals_json(const Profile& profile, const Process& process, const Findings& findings) {
  const Totals& totals = findings.totals;
  const PeakCertainty peak = peak_certainty_of(profile, process);
  return {{"peakBytes", totals.peak_bytes},
          {"peakTotalBytes", totals.peak_total_bytes},
          {"doubtfulPeakTitle", peak.is_vouched_for() ? json() : json(peak.title)},
          {"peakSnapshot", number_or_null(totals.peak)},
          {"holdersSnapshot", number_or_null(findings.holders_snapshot)},
          {"allocated", amount_or_null(totals.allocated)},
          {"liveAtEnd", amount_or_null(totals.live_at_end)},
          {"keptByRuntime", amount_or_null(totals.kept_by_runtime)},
          {"resident", findings.resident ? resident_parts(profile, *findings.resident) : json()}};
}

void weigh(const Process& process, const Totals& totals, WeighedSites& weighed) {
  const auto count = [&](SiteId id, std::uint64_t part, std::uint64_t whole) {
    double& share = weighed.sites[index_of(id)].share;
    if (whole > 0) share = std::max(share, static_cast<double>(part) / static_cast<double>(whole));
  };
  const Amount allocated = totals.allocated.value_or(Amount());
  Breakdown live(process.sites.size());
  for (const Snapshot& snapshot : process.timeline) {
    advance(live, snapshot);
    for (const Holding& holding : snapshot.changes) {
      count(holding.site, holding.live.bytes, totals.peak_bytes);
      ++weighed.sites[index_of(holding.site)].changes;
    }
  }
  weighed.snapshots = process.timeline.size();
  for (const SiteId id : process.sites.ids()) {
    const Site& site = process.sites[id];
    count(id, site.allocated.bytes, allocated.bytes);
    count(id, site.allocated.blocks, allocated.blocks);
    if (!site.kept_by_runtime)
      count(id, live[id].bytes, totals.live_at_end.value_or(Amount()).bytes);
  }
}

json counts_json(const Process& process, const SiteList& list) {
  std::vector<Amount> allocated(list.rows.size());
  for (const SiteId id : process.sites.ids()) {
    const std::uint32_t row = list.row_of_site[index_of(id)];
    allocated[row] += process.sites[id].allocated;
  }
  return {{"allocatedBytes", column_of(allocated, &Amount::bytes)},
          {"allocatedBlocks", column_of(allocated, &Amount::blocks)},
          {"keptByRuntime",
           column_of(list.rows, [](const PageSite& row) { return int{row.kept_by_runtime}; })}};
}

json changes_json(const Process& process, const SiteList& list) {
  Breakdown by_site(process.sites.size());
  std::vector<Amount> by_row(list.rows.size());
  std::vector<bool> has_changed(list.rows.size());
  json snapshots = json::array();
  for (const Snapshot& snapshot : process.timeline) {
    json& changes = snapshots.emplace_back();
    if (!snapshot.has_breakdown) continue;
    std::vector<std::uint32_t> rows;
    for (const auto& [site, live] : snapshot.changes) {
      const std::uint32_t row = list.row_of_site[index_of(site)];
      by_row[row] -= std::exchange(by_site[site], live);
      by_row[row] += live;
      if (!has_changed[row]) rows.push_back(row);
      has_changed[row] = true;
    }
    std::ranges::sort(rows);
    for (const std::uint32_t row : rows) has_changed[row] = false;
    changes["bytes"] = column_of(rows, [&](std::uint32_t row) { return by_row[row].bytes; });
    changes["blocks"] = column_of(rows, [&](std::uint32_t row) { return by_row[row].blocks; });
    std::adjacent_difference(rows.begin(), rows.end(), rows.begin());
    changes["siteDistance"] = rows;
  }
  return snapshots;
}

json timeline_json(const Process& process, const SiteList& list) {
  json timeline = heap_curve_json(process);
  timeline["extraBytes"] = column_of(process.timeline, &Snapshot::extra_bytes);
  timeline["stackBytes"] = column_of(process.timeline, &Snapshot::stack_bytes);
  timeline["changes"] = changes_json(process, list);
  return timeline;
}

json mark_json(const Mark& mark) {
  const auto& [microseconds, bytes, instructions] = mark.time;
  return {{"name", printable(mark.name)},
          {"at", {{"time", microseconds}, {"bytes", bytes}, {"instructions", instructions}}}};
}

// In the summary's words.
json growth_sentences(const Profile& profile, const std::vector<SteadyGrowth>& growing) {
  return column_of(growing, [&](const SteadyGrowth& growth) {
    constexpr std::size_t kColumns = 200;
    Screen screen(kColumns, false);
    show_steady_growth(profile, {&growth, 1}, screen);
    return screen.text().substr(0, screen.text().find('\n'));
  });
}

// Takes what the process costs off the budget, of which it may use one part in `parts`.
json process_data(const Profile& profile, const Blame& blame, const Process& process,
                  CodeTable& code, std::size_t& budget, std::size_t parts) {
  const Findings findings = findings_of(profile, blame, process, kMostGrowing);
  WeighedSites weighed;
  weighed.add(profile, blame, process, code);
  weigh(process, findings.totals, weighed);
  const SiteList list = list_sites(weighed, code, budget / parts);
  budget -= std::min(budget, list.cost);
  // The lists of many processes must be short too.
  constexpr std::size_t kCostOfListedRow = 400;
  const std::size_t most_rows = std::clamp<std::size_t>(budget / parts / kCostOfListedRow, 3, 100);
  return {{"pid", process.pid},
          {"parentPid", process.parent_pid},
          {"command", command_line_of(process)},
          {"program", printable(program_name_of(process))},
          {"startMicroseconds", process.start_microseconds},
          {"ending", describe_ending(process.ending)},
          {"wasKilled", process.ending.kind == Ending::Kind::killed},
          {"isRunning", process.ending.kind == Ending::Kind::running},
          {"isSingleMoment", is_single_moment(profile, process)},
          {"thresholdPercent",
           process.written_header ? json(threshold_percent_of(profile, process)) : json()},
          {"totals", totals_json(profile, process, findings)},
          {"hints", column_of(findings.hints, printable)},
          {"growing", growth_sentences(profile, profile.is_attached
                                                    ? findings.growing
                                                    : notable_growth(profile, process, findings))},
          {"threads", thread_data(profile, blame, process, most_rows, code)},
          {"churn", churn_data(profile, blame, process, most_rows, code)},
          {"scans", scans_data(profile, blame, process, most_rows, code)},
          {"sites", sites_json(list, code)},
          {"counts", counts_json(process, list)},
          {"timeline", timeline_json(process, list)},
          {"resident",
           {{"microseconds", column_of(process.memory, &MemorySample::microseconds)},
            {"bytes", column_of(process.memory, &MemorySample::resident_bytes)}}},
          {"marks", column_of(process.marks, mark_json)}};
}

}  // namespace

nlohmann::json time_units_json(const Profile& profile) {
  static constexpr std::array kNames = {"time", "bytes", "instructions"};
  return column_of(profile.time_units, [](TimeUnit unit) { return kNames[index_of(unit)]; });
}

nlohmann::json heap_curve_json(const Process& process) {
  const std::vector<Snapshot>& timeline = process.timeline;
  const auto axis = [&](std::uint64_t Moment::*unit) {
    return column_of(timeline, [&](const Snapshot& snapshot) { return snapshot.time.*unit; });
  };
  return {{"at",
           {{"time", axis(&Moment::microseconds)},
            {"bytes", axis(&Moment::bytes)},
            {"instructions", axis(&Moment::instructions)}}},
          {"heapBytes", column_of(timeline, &Snapshot::heap_bytes)}};
}

nlohmann::json processes_json(const Profile& profile, std::size_t first, CodeTable& code) {
  const std::vector<Process>& processes = profile.processes;
  const Blame blame(profile);
  json list = json::array_t(processes.size());
  std::size_t budget = kPageBudget;
  list[first] = process_data(profile, blame, processes[first], code, budget, 1);

  // The others share a budget of their own. What the small ones leave goes to the large.
  std::vector<std::size_t> others(processes.size());
  std::iota(others.begin(), others.end(), 0);
  std::erase(others, first);
  std::ranges::stable_sort(others, {},
                           [&](std::size_t index) { return processes[index].sites.size(); });
  budget += kPageBudget;
  std::size_t left = others.size();
  for (const std::size_t index : others) {
    // A forked child keeps its stand-ins if its share of the page could show few of their sites.
    constexpr std::size_t kMostExpandedSites = 2'000'000;
    const Process& process = processes[index];
    const bool is_too_large =
        process.shared && profile.shared_holdings[process.shared->index].sites.size() >
                              kMostExpandedSites / others.size();
    list[index] = is_too_large ? process_data(profile, blame, process, code, budget, left--)
                               : process_data(profile, blame, *ExpandedProcess(profile, process),
                                              code, budget, left--);
  }
  return list;
}

}  // namespace cairn
