#include "analysis/budget.h"

#include <algorithm>

#include "analysis/function_matcher.h"
#include "analysis/totals.h"
#include "base/error.h"

namespace cairn {
namespace {

using Limit = Judgement::Limit;

// A Massif file may have a peak and no tree.
Breakdown held_at_peak(const Process& process) {
  const std::optional<std::size_t> peak = peak_with_breakdown(process);
  return peak ? breakdown_at(process, *peak) : Breakdown(process.sites.size());
}

template <class Measure>
Judgement judge_largest(Limit limit, std::span<const std::size_t> processes, std::uint64_t allowed,
                        const Measure& measure) {
  Judgement worst{limit, processes.front(), 0, allowed};
  for (const std::size_t index : processes) {
    if (const std::uint64_t measured = measure(index); measured > worst.measured) {
      worst.process = index;
      worst.measured = measured;
    }
  }
  return worst;
}

class LeakFinder {
 public:
  struct Leaks {
    Breakdown by_site;
    std::uint64_t bytes = 0;
    std::uint64_t suppressed_bytes = 0;
  };

  LeakFinder(const Profile& profile, const std::vector<std::string>& suppressions)
      : profile_(profile), matcher_(profile.strings), verdicts_(profile.stacks.size()) {
    matcher_.add("--suppress", FunctionMatcher::Kind::name_or_pattern, suppressions);
    verdicts_[StackId::empty] = Suppressed::no;
  }

  Leaks leaks_of(const Process& process) {
    Leaks leaks{breakdown_at(process, process.timeline.size() - 1)};
    for (const SiteId id : process.sites.ids()) {
      const Site& site = process.sites[id];
      Amount& live = leaks.by_site[id];
      // What a forked child inherited is its parent's to free.
      if (site.allocated.bytes < live.bytes) live = site.allocated;
      if (site.kept_by_runtime) live = {};
      if (live.bytes > 0 && is_suppressed(site.stack)) {
        leaks.suppressed_bytes += std::exchange(live, {}).bytes;
      }
      leaks.bytes += live.bytes;
    }
    return leaks;
  }

  std::vector<std::string> unused_rules() const { return matcher_.unused_rules(); }

 private:
  enum class Suppressed : std::uint8_t { unknown, no, yes };

  bool is_suppressed(StackId stack) {
    std::vector<StackId> unknown;
    for (; verdicts_[stack] == Suppressed::unknown; stack = profile_.stacks[stack].caller) {
      unknown.push_back(stack);
    }
    Suppressed verdict = verdicts_[stack];
    for (auto next = unknown.rbegin(); next != unknown.rend(); ++next) {
      for (const Location& location : profile_.frames[profile_.stacks[*next].frame].locations) {
        if (matcher_.matches(location.function)) verdict = Suppressed::yes;
      }
      verdicts_[*next] = verdict;
    }
    return verdict == Suppressed::yes;
  }

  const Profile& profile_;
  FunctionMatcher matcher_;
  Table<StackId, Suppressed> verdicts_;
};

}  // namespace

Judgement judge_peak(const Profile& profile, std::span<const std::size_t> processes,
                     std::uint64_t allowed_bytes) {
  Judgement judgement =
      judge_largest(Limit::peak, processes, allowed_bytes,
                    [&](std::size_t index) { return peak_bytes_of(profile.processes[index]); });
  if (const Process& process = profile.processes[judgement.process]; judgement.is_over()) {
    judgement.causes = diff_from_nothing({profile, process, held_at_peak(process)}, Metric::live);
  }
  return judgement;
}

Judgement judge_allocations(const Profile& profile, std::span<const std::size_t> processes,
                            std::uint64_t allowed) {
  if (!profile.has_counts) throw Error("Massif's formats do not count allocations");
  Judgement judgement =
      judge_largest(Limit::allocations, processes, allowed, [&](std::size_t index) {
        return totals_of(profile, profile.processes[index]).allocated.value_or(Amount()).blocks;
      });
  if (const Process& process = profile.processes[judgement.process]; judgement.is_over()) {
    judgement.causes = diff_from_nothing({profile, process, held_at_peak(process)}, Metric::count);
  }
  return judgement;
}

Judgement judge_leaks(Profile& profile, std::span<const std::size_t> processes,
                      std::uint64_t allowed_bytes, const std::vector<std::string>& suppressions) {
  if (!profile.has_counts) throw Error("Massif's formats do not record what is live at the exit");
  std::vector<std::size_t> ended;
  std::ranges::copy_if(processes, std::back_inserter(ended), [&](std::size_t index) {
    const Process& process = profile.processes[index];
    return process.ending.kind != Ending::Kind::replaced &&
           process.ending.kind != Ending::Kind::killed && !process.timeline.empty() &&
           process.timeline.back().has_breakdown;
  });
  if (ended.empty()) throw Error("it does not have the program's exit, and so no leaks");

  LeakFinder finder(profile, suppressions);
  Judgement judgement = judge_largest(Limit::leaked, ended, allowed_bytes, [&](std::size_t index) {
    return finder.leaks_of(profile.processes[index]).bytes;
  });
  const Process& process = profile.processes[judgement.process];
  const LeakFinder::Leaks leaks = finder.leaks_of(process);
  judgement.suppressed_bytes = leaks.suppressed_bytes;
  if (judgement.is_over()) {
    judgement.causes = diff_from_nothing({profile, process, leaks.by_site}, Metric::live);
  }
  for (const std::string& rule : finder.unused_rules()) {
    profile.warnings.push_back(fmt::format("{} matched no leak", rule));
  }
  return judgement;
}

Judgement judge_growth(const Profile& profile, std::size_t process, const Profile& baseline,
                       std::size_t baseline_process, const Growth& allowed) {
  if (profile.subject != baseline.subject) {
    throw Error("it and the baseline are of different things: heap blocks, pages or Java objects");
  }
  const Process& before = baseline.processes[baseline_process];
  const Process& after = profile.processes[process];
  Judgement judgement{Limit::growth, process, peak_bytes_of(after)};
  judgement.baseline_bytes = peak_bytes_of(before);
  const auto base = static_cast<long double>(judgement.baseline_bytes);
  // The last term makes up for a percentage that binary cannot hold, such as 0.3.
  const long double most = base + allowed.bytes + base * allowed.percent / 100 + 1e-3L;
  judgement.allowed = most < 0x1p64L ? static_cast<std::uint64_t>(most) : UINT64_MAX;
  if (judgement.is_over()) {
    judgement.causes =
        diff_heaps({baseline, before, held_at_peak(before)}, {profile, after, held_at_peak(after)});
  }
  return judgement;
}

}  // namespace cairn
