#include "analysis/budget.h"

#include <algorithm>

#include "analysis/filtered_peak.h"
#include "analysis/judged_processes.h"
#include "analysis/leaks.h"
#include "analysis/peak_certainty.h"
#include "analysis/process_pairing.h"
#include "analysis/processes.h"
#include "analysis/sampling_error.h"
#include "analysis/scans.h"
#include "analysis/shared_holdings.h"
#include "analysis/totals.h"
#include "base/error.h"

namespace cairn {
namespace {

using Result = LimitResult::Result;

Measurement exactly(std::uint64_t figure) { return {{figure, figure}}; }

// A JVM's sampled leaks and allocations are checked by their estimates.
Measurement estimated(const Profile& profile, Bounds bounds, std::uint64_t error) {
  if (error == 0 || profile.traits().is_garbage_collected) return {bounds};
  return {{bounds.least - std::min(bounds.least, error), bounds.most + error},
          "it is estimated from samples; record with a smaller --sample, or none"};
}

Measurement estimated_bytes(const Profile& profile, Bounds bounds, const Turnover& turnover = {}) {
  return estimated(profile, bounds,
                   error_of_bytes(profile, bounds.most, turnover, Confidence::sure));
}

Measurement total_bytes_of(const Profile& profile, const Breakdown& breakdown) {
  std::uint64_t bytes = 0;
  for (const Amount& amount : breakdown) bytes += amount.bytes;
  return estimated_bytes(profile, {bytes, bytes});
}

Amount allocated_by(const Process& process) {
  Amount allocated;
  for (const Site& site : process.sites) allocated += site.allocated;
  return allocated;
}

Measurement measure_peak(const Profile& profile, const Process& process) {
  // HPROF has no peak, so its largest table is checked as it stands.
  const bool is_hprof =
      profile.traits().is_garbage_collected && !is_recorded(process) && !profile.digest;
  if (const PeakCertainty peak = peak_certainty_of(profile, process);
      !peak.is_vouched_for() && !is_hprof) {
    return {{peak.least_bytes, peak.most_bytes.value_or(UINT64_MAX)},
            fmt::format("{}; {}", peak.reason, peak.remedy)};
  }
  if (!process.peak_bounds || profile.sample_interval_bytes != 0) {
    const std::uint64_t peak = peak_bytes_of(process);
    return estimated_bytes(profile, process.peak_bounds.value_or(Bounds{peak, peak}),
                           turnover_at(process, peak));
  }
  if (process.has_unordered_events) {
    return {*process.peak_bounds,
            "the threads allocated too fast to be put in order; record on fewer cores"};
  }
  return {*process.peak_bounds,
          profile.has(Measure::allocations)
              ? "a filtered peak is known only at the snapshots; limit the whole peak, or the "
                "filtered allocations"
              : "Massif's files have a filtered peak only at their trees; record with cairn run, "
                "or give Massif the filter"};
}

Measurement measure_figure(const Profile& profile, std::size_t index, Budgeted figure) {
  const Process& process = profile.processes[index];
  if (figure == Budgeted::peak) return measure_peak(profile, process);
  if (figure == Budgeted::leaked) return total_bytes_of(profile, leaks_of(process));
  const std::uint64_t blocks = allocated_by(process).blocks;
  return estimated(profile, {blocks, blocks},
                   error_of_allocations(profile, process, Confidence::sure));
}

std::vector<std::size_t> processes_with(const CheckedRun& run, Budgeted figure) {
  if (figure != Budgeted::peak &&
      !run.profile.has(figure == Budgeted::leaked ? Measure::exit : Measure::allocations)) {
    throw Error(
        "{} not {}",
        run.profile.processes[0].written_header ? "Massif's formats do" : "this profile does",
        figure == Budgeted::leaked ? "record what is live at the exit" : "count allocations");
  }
  std::vector<std::size_t> having;
  std::ranges::copy_if(run.processes, std::back_inserter(having), [&](std::size_t index) {
    return figure != Budgeted::leaked || has_exit(run.profile.processes[index]);
  });
  if (having.empty()) throw Error("it does not have the program's exit, and so no leaks");
  return having;
}

Breakdown held_at_peak(const Process& process) {
  Breakdown held(process.sites.size());
  if (process.peak_bounds && process.peak_bounds->least > peak_bytes_of(process) &&
      !process.sites.empty()) {
    // A single block can prove a higher peak than any snapshot shows.
    const auto site = std::ranges::max_element(process.sites, {}, mean_block_bytes);
    held[static_cast<SiteId>(site - process.sites.begin())] = {mean_block_bytes(*site), 1};
  } else if (const std::optional<std::size_t> peak = peak_with_breakdown(process)) {
    held = breakdown_at(process, *peak);  // A Massif file may have a peak and no tree.
  }
  return held;
}

Breakdown held_for(const Process& process, Budgeted figure) {
  return figure == Budgeted::leaked ? leaks_of(process) : held_at_peak(process);
}

Metric metric_for(Budgeted figure) {
  return figure == Budgeted::allocations ? Metric::count : Metric::live;
}

std::uint64_t grown_by(std::uint64_t baseline, const Growth& growth) {
  const auto base = static_cast<long double>(baseline);
  // The last term makes up for a percentage that binary cannot hold, such as 0.3.
  const long double most = base + growth.amount + base * growth.percent / 100 + 1e-3L;
  return most < 0x1p64L ? static_cast<std::uint64_t>(most) : UINT64_MAX;
}

// A fixed limit is checked as growth over a baseline of 0.
LimitResult decided(LimitResult checked, const Growth& growth) {
  const Bounds now = checked.measurement.bounds;
  const Bounds before = checked.baseline.value_or(Measurement()).bounds;
  if (now.least > grown_by(before.most, growth)) {
    checked.result = Result::over;
  } else if (now.most == UINT64_MAX || now.most > grown_by(before.least, growth) ||
             before.most == UINT64_MAX) {
    checked.result = Result::unproven;
  }
  checked.measured = checked.is_over() ? now.least : now.most;
  checked.baseline_measured = checked.is_over() ? before.most : before.least;
  checked.allowed = grown_by(checked.baseline_measured, growth);
  return checked;
}

LimitResult worst_of(const std::vector<LimitResult>& results) {
  return *std::ranges::max_element(results, {}, [](const LimitResult& checked) {
    return std::pair(checked.result,
                     static_cast<long double>(checked.measured) - checked.baseline_measured);
  });
}

std::vector<MeasuredProcess> measure_each(const CheckedRun& run, Budgeted figure) {
  std::vector<MeasuredProcess> measured;
  for (const std::size_t index : processes_with(run, figure)) {
    measured.push_back({index, figure == Budgeted::peak
                                   ? peak_bytes_of(run.profile.processes[index])
                                   : measure_figure(run.profile, index, figure).bounds.most});
  }
  return measured;
}

const Scan& scan_at_end_of(const Profile& profile, const Process& process) {
  if (profile.traits().is_garbage_collected) {
    throw Error("a JVM loses no objects; limit what is live at the exit with --max-leaked");
  }
  const Scan* const scan = last_scan_of(process);
  if (scan == nullptr) throw Error("--max-lost needs a scan; record with cairn run --scan");
  if (!scan->failure.empty()) throw Error("it has no scan at the exit: {}", scan->failure);
  return *scan;
}

// A scan's losses as the heap of a process, by the sites that lose them directly.
struct Losses {
  Process process;
  Breakdown lost;
  std::uint64_t bytes = 0;
};

Losses unsuppressed_losses(const Scan& scan, LeakSuppressions& excused) {
  Losses losses;
  ScannedSite counted;
  for (const ScannedSite& site : scan.sites) {
    if ((site.lost == Amount() && site.indirect == Amount()) || excused.is_suppressed(site.stack))
      continue;
    counted += site;
    losses.process.sites.add({.stack = site.stack, .allocated = site.live, .type = site.type});
    losses.lost.add({site.lost.bytes + site.through.bytes, site.lost.blocks + site.through.blocks});
  }
  // An indirect block is excused by its own stack, or by that of the block that it is lost through.
  losses.bytes = counted.lost.bytes + std::min(counted.through.bytes, counted.indirect.bytes);
  return losses;
}

}  // namespace

LimitResult check_limit(const CheckedRun& run, Budgeted figure, std::uint64_t allowed) {
  std::vector<LimitResult> each;
  for (const std::size_t index : processes_with(run, figure)) {
    each.push_back(
        decided({figure, index, measure_figure(run.profile, index, figure)}, {.amount = allowed}));
  }
  LimitResult worst = worst_of(each);
  if (worst.is_over()) {
    const ExpandedProcess process(run.profile, run.profile.processes[worst.process]);
    worst.causes =
        diff_from_nothing({run.profile, *process, held_for(*process, figure)}, metric_for(figure));
  }
  return worst;
}

LimitResult check_leaks(Profile& profile, std::span<const std::size_t> processes,
                        std::uint64_t allowed_bytes, const std::vector<std::string>& suppressions) {
  LeakSuppressions excused(profile, suppressions);
  std::vector<LimitResult> each;
  for (const std::size_t index : processes_with({profile, processes}, Budgeted::leaked)) {
    Breakdown leaks = leaks_of(profile.processes[index]);
    const std::uint64_t suppressed = excused.remove_from(leaks, profile.processes[index]);
    each.push_back(decided({Budgeted::leaked, index, total_bytes_of(profile, leaks)},
                           {.amount = allowed_bytes}));
    each.back().suppressed_bytes = suppressed;
  }
  LimitResult worst = worst_of(each);
  if (const Process& process = profile.processes[worst.process]; worst.is_over()) {
    Breakdown leaks = leaks_of(process);
    excused.remove_from(leaks, process);
    worst.causes = diff_from_nothing({profile, process, leaks}, Metric::live);
  }
  for (const std::string& rule : excused.unused_rules()) {
    profile.warnings.push_back(fmt::format("{} matched no leak", rule));
  }
  return worst;
}

LimitResult check_lost(Profile& profile, std::span<const std::size_t> processes,
                       std::uint64_t allowed_bytes, const std::vector<std::string>& suppressions) {
  LeakSuppressions excused(profile, suppressions);
  std::vector<LimitResult> each;
  for (const std::size_t index : processes_with({profile, processes}, Budgeted::leaked)) {
    const Scan& scan = scan_at_end_of(profile, profile.processes[index]);
    const Losses losses = unsuppressed_losses(scan, excused);
    const Measurement measured =
        scan.is_lower_bound
            ? Measurement{{losses.bytes, UINT64_MAX},
                          "its scan gives only a lower bound, as cairn leaks explains"}
            : exactly(losses.bytes);
    LimitResult& checked =
        each.emplace_back(decided({Budgeted::lost, index, measured}, {.amount = allowed_bytes}));
    const ScannedSite total = total_of(scan);
    checked.suppressed_bytes = total.lost.bytes + total.indirect.bytes - losses.bytes;
    if (checked.is_over())
      checked.causes = diff_from_nothing({profile, losses.process, losses.lost}, Metric::live);
  }
  for (const std::string& rule : excused.unused_rules()) {
    profile.warnings.push_back(fmt::format("{} matched no lost block", rule));
  }
  return worst_of(each);
}

LimitResult check_growth(const CheckedRun& run, const CheckedRun& baseline, Budgeted figure,
                         const Growth& allowed) {
  const Profile& profile = run.profile;
  if (profile.subject != baseline.profile.subject) {
    throw Error(
        "it and the baseline measure different kinds of memory: heap blocks, pages or Java "
        "objects");
  }
  const std::vector<MeasuredProcess> before = measure_each(baseline, figure);
  const std::vector<MeasuredProcess> after = measure_each(run, figure);
  std::vector<std::optional<std::size_t>> partners =
      pair_processes(baseline.profile, before, profile, after);

  std::vector<LimitResult> each;
  for (std::optional<std::size_t>& partner : partners) {
    const std::size_t index = after[each.size()].index;
    const Process& process = profile.processes[index];
    // A program of the system's is checked only while it is the largest, so its absence from the
    // baseline does not make it new.
    if (!partner && index == run.processes.front() && !runs_own_code(profile, process)) {
      partner = before.front().index;
    }
    LimitResult checked{figure, index, measure_figure(profile, index, figure),
                        partner ? measure_figure(baseline.profile, *partner, figure) : exactly(0),
                        !partner};
    if (!partner && figure == Budgeted::peak && profile.has(Measure::allocations)) {
      // What a new child inherits by fork is no growth.
      Bounds& bounds = checked.measurement.bounds;
      const std::uint64_t own = allocated_by(process).bytes;
      bounds = {std::min(bounds.least, own), std::min(bounds.most, own)};
    }
    each.push_back(decided(std::move(checked), allowed));
  }

  LimitResult worst = worst_of(each);
  if (!worst.is_over()) return worst;
  const ExpandedProcess expanded(profile, profile.processes[worst.process]);
  const Process& process = *expanded;
  const Breakdown held = held_for(process, figure);
  const auto position = std::ranges::find(after, worst.process, &MeasuredProcess::index);
  if (const auto partner = partners[static_cast<std::size_t>(position - after.begin())]) {
    const ExpandedProcess old(baseline.profile, baseline.profile.processes[*partner]);
    worst.causes = diff_heaps({baseline.profile, *old, held_for(*old, figure)},
                              {profile, process, held}, {metric_for(figure)});
  } else {
    worst.causes = diff_from_nothing({profile, process, held}, metric_for(figure));
  }
  return worst;
}

void require_figure(const CheckedRun& run, Budgeted figure) { processes_with(run, figure); }

}  // namespace cairn
