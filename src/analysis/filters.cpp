#include "analysis/filters.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "analysis/alloc_fns.h"
#include "analysis/filtered_peak.h"
#include "analysis/function_matcher.h"
#include "analysis/shared_holdings.h"
#include "analysis/stack_rewriting.h"
#include "analysis/totals.h"
#include "base/error.h"
#include "profile/breakdown.h"

namespace cairn {
namespace {

using MatchKind = FunctionMatcher::Kind;

bool frame_matches(const Frame& frame, FunctionMatcher& matcher) {
  bool matched = false;
  for (const Location& location : frame.locations) matched |= matcher.matches(location.function);
  return matched;
}

void warn_of_unused(Profile& profile, const FunctionMatcher& matcher, std::string_view why) {
  for (const std::string& rule : matcher.unused_rules()) {
    profile.warnings.push_back(fmt::format("{} matched nothing: {}", rule, why));
  }
}

// What becomes of each stack that a site has: another one, or none if its sites are left out.
using StackFates = tsl::robin_map<StackId, std::optional<StackId>>;

template <class Step>
void revise_fates(StackFates& fates, const Step& step) {
  for (auto entry = fates.begin(); entry != fates.end(); ++entry) {
    if (std::optional<StackId>& stack = entry.value()) stack = step(*stack);
  }
}

void strip_alloc_fns(Profile& profile, FunctionMatcher& matcher, StackFates& fates) {
  if (matcher.empty()) return;
  AllocFnFilter stripper(profile, matcher);
  revise_fates(fates, [&](StackId stack) { return stripper.strip(stack); });
  warn_of_unused(profile, matcher,
                 "no such function is a holder, or calls an allocator or another --alloc-fn");
}

// For each stack, its innermost part whose frame has a name.
Table<StackId, StackId> first_named_frames(const Profile& profile) {
  Table<StackId, StackId> first(profile.stacks.size());
  for (const StackId id : profile.stacks.ids()) {
    if (id == StackId::empty) continue;
    const std::vector<Location>& locations = profile.frames[profile.stacks[id].frame].locations;
    const bool named = !locations.empty() && locations.back().function != StringId::empty;
    first[id] = named ? id : first[profile.stacks[id].caller];
  }
  return first;
}

void drop_ignored(Profile& profile, FunctionMatcher& matcher, StackFates& fates) {
  if (matcher.empty()) return;
  const Table<StackId, StackId> first = first_named_frames(profile);
  revise_fates(fates, [&](StackId stack) {
    const bool is_ignored =
        first[stack] != StackId::empty &&
        frame_matches(profile.frames[profile.stacks[first[stack]].frame], matcher);
    return is_ignored ? std::nullopt : std::optional(stack);
  });
  warn_of_unused(profile, matcher, "no such function calls an allocator or an --alloc-fn itself");
}

void drop_unfocused(Profile& profile, FunctionMatcher& matcher, StackFates& fates) {
  if (matcher.empty()) return;
  std::vector<bool> frames;
  for (const Frame& frame : profile.frames) frames.push_back(frame_matches(frame, matcher));
  std::vector<bool> stacks(profile.stacks.size());
  for (std::size_t index = 1; index < stacks.size(); ++index) {
    const Stack& stack = profile.stacks[static_cast<StackId>(index)];
    stacks[index] = stacks[index_of(stack.caller)] || frames[index_of(stack.frame)];
  }
  warn_of_unused(profile, matcher, "no stack has such a function");
  revise_fates(fates, [&](StackId stack) {
    return stacks[index_of(stack)] ? std::optional(stack) : std::nullopt;
  });
}

// The threads that --thread keeps.
class ThreadFilter {
 public:
  ThreadFilter(Profile& profile, const std::vector<std::string>& rules) : is_on_(!rules.empty()) {
    if (!is_on_) return;
    std::set<StringId> names;
    for (const Process& process : profile.processes) {
      for (const Site& site : process.sites) names.insert(site.thread);
    }
    names.erase(StringId::empty);
    if (names.empty()) throw Error("--thread: this profile does not know its threads");
    for (const std::string& rule : rules) {
      bool has_matched = false;
      for (const StringId id : names) {
        const std::string name(profile.strings[id]);
        if (name != rule && ::fnmatch(rule.c_str(), name.c_str(), 0) != 0) continue;
        kept_.insert(id);
        has_matched = true;
      }
      if (!has_matched) warn_of_no_match(profile, rule, names);
    }
  }

  bool keeps(const Site& site) const { return !is_on_ || kept_.contains(site.thread); }

 private:
  static void warn_of_no_match(Profile& profile, const std::string& rule,
                               const std::set<StringId>& names) {
    constexpr std::size_t kMostListed = 8;
    std::vector<std::string_view> listed;
    for (const StringId name : names) {
      if (listed.size() < kMostListed) listed.push_back(profile.strings[name]);
    }
    profile.warnings.push_back(fmt::format("--thread={} matched nothing: the threads {} {}", rule,
                                           names.size() > kMostListed ? "include" : "are",
                                           fmt::join(listed, ", ")));
  }

  bool is_on_;
  std::set<StringId> kept_;
};

// The stand-ins stay, for what is left.
void drop_shared_holdings(Profile& profile, StackFates& fates, const ThreadFilter& threads) {
  for (SharedHoldings& shared : profile.shared_holdings) {
    for (const SiteId id : shared.sites.ids()) {
      if (!fates.at(shared.sites[id].stack) || !threads.keeps(shared.sites[id]))
        shared.live[id] = {};
    }
  }
  for (const StackId stack : profile.stand_in_stacks) {
    if (profile.is_stand_in(stack)) fates[stack] = stack;
  }
}

// This needs the sites that are about to be dropped. Returns whether there are any.
bool bound_peak(const Profile& profile, Process& process, const StackFates& fates,
                const ThreadFilter& threads, bool ignores) {
  Table<SiteId, SiteFate> by_site;
  for (const Site& site : process.sites) {
    const std::optional<StackId> stack = fates.at(site.stack);
    const bool may_be_ignored = ignores && site.is_stack_cut && stack == StackId::empty;
    const SiteFate if_kept = may_be_ignored ? SiteFate::kept_in_doubt : SiteFate::kept;
    const bool is_kept = stack && (threads.keeps(site) || profile.is_stand_in(site.stack));
    by_site.add(is_kept ? if_kept : SiteFate::dropped);
  }
  if (std::ranges::count(by_site, SiteFate::dropped) == 0) return false;
  process.peak_bounds = bound_filtered_peak(profile, process, by_site);
  process.java_peak.least_bytes = 0;
  return true;
}

// Makes a timeline agree with the sites that are left.
void recount_timeline(Process& process) {
  std::erase_if(process.timeline, [](const Snapshot& snapshot) { return !snapshot.has_breakdown; });
  Table<SiteId, std::uint64_t> live(process.sites.size());
  std::uint64_t total = 0;
  for (Snapshot& snapshot : process.timeline) {
    for (const Holding& change : snapshot.changes) {
      total += change.live.bytes - std::exchange(live[change.site], change.live.bytes);
    }
    snapshot.shrink_to(total);
  }
  process.peak.reset();
  process.peak = largest_snapshot(process);
  // It would count the blocks that were left out as the allocator's free space.
  process.memory.clear();
}

void recount(Profile& profile) {
  std::size_t lost_snapshots = 0;
  for (Process& process : profile.processes) {
    const std::size_t old_snapshots = process.timeline.size();
    recount_timeline(process);
    lost_snapshots += old_snapshots - process.timeline.size();
  }
  warn_of_approximate_peak(profile);
  if (lost_snapshots > 0) {
    profile.warnings.push_back(
        fmt::format("snapshots without a tree cannot be filtered: {} left out", lost_snapshots));
  }
}

}  // namespace

void apply_filters(Profile& profile, const Filters& filters) {
  FunctionMatcher alloc_fns(profile.strings);
  alloc_fns.add("--alloc-fn", MatchKind::name, filters.alloc_fns);
  alloc_fns.add("--alloc-fn-pattern", MatchKind::pattern, filters.alloc_fn_patterns);
  FunctionMatcher ignore_fns(profile.strings);
  ignore_fns.add("--ignore-fn", MatchKind::name, filters.ignore_fns);
  ignore_fns.add("--ignore-fn-pattern", MatchKind::pattern, filters.ignore_fn_patterns);
  FunctionMatcher focus(profile.strings);
  focus.add("--focus", MatchKind::name_or_pattern, filters.focus);
  if (alloc_fns.empty() && ignore_fns.empty() && focus.empty() && filters.threads.empty()) return;
  const ThreadFilter threads(profile, filters.threads);

  StackFates fates;
  for (const Process& process : profile.processes) {
    for (const Site& site : process.sites) fates.try_emplace(site.stack, site.stack);
    for (const Scan& scan : process.scans) {
      for (const ScannedSite& site : scan.sites) fates.try_emplace(site.stack, site.stack);
    }
  }
  for (const SharedHoldings& shared : profile.shared_holdings) {
    for (const Site& site : shared.sites) fates.try_emplace(site.stack, site.stack);
  }
  // The focus comes first, so that it can be a wrapper too.
  drop_unfocused(profile, focus, fates);
  strip_alloc_fns(profile, alloc_fns, fates);
  drop_ignored(profile, ignore_fns, fates);
  drop_shared_holdings(profile, fates, threads);

  bool dropped = false;
  for (Process& process : profile.processes) {
    dropped |= recount_stand_ins(profile, process);
    dropped |= bound_peak(profile, process, fates, threads, !ignore_fns.empty());
    if (!filters.threads.empty()) {
      process.scans.clear();  // They do not know which thread allocated a block.
      rewrite_sites(process, [&](const Site& site) {
        return threads.keeps(site) || profile.is_stand_in(site.stack);
      });
    }
    forget_written_trees(process);
    for (Scan& scan : process.scans) {
      if (filters.threads.empty()) break;
      scan = {.point = scan.point,
              .failure = "a scan does not know threads, so leave --thread out"};
    }
    for (Snapshot& snapshot : process.timeline) snapshot.unlisted_bytes = 0;
  }
  restack_sites(profile, [&](StackId stack) { return fates.at(stack); });
  if (dropped) recount(profile);
}

}  // namespace cairn
