#include "analysis/filters.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/function_matcher.h"
#include "analysis/stack_rewriting.h"
#include "analysis/totals.h"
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

void strip_alloc_fns(Profile& profile, FunctionMatcher& matcher) {
  if (matcher.empty()) return;
  AllocFnStripper stripper(profile, [&](StringId function) { return matcher.matches(function); });
  restack_sites(profile, [&](StackId stack) { return stripper.strip(stack); });
  warn_of_unused(profile, matcher, "no such function calls an allocator or another --alloc-fn");
}

// Returns whether there were any.
template <class Predicate>
bool drop_sites_if(Profile& profile, const Predicate& is_unwanted) {
  bool dropped = false;
  restack_sites(profile, [&](StackId stack) -> std::optional<StackId> {
    if (!is_unwanted(stack)) return stack;
    dropped = true;
    return std::nullopt;
  });
  return dropped;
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

bool drop_ignored(Profile& profile, FunctionMatcher& matcher) {
  if (matcher.empty()) return false;
  const Table<StackId, StackId> first = first_named_frames(profile);
  const bool dropped = drop_sites_if(profile, [&](StackId stack) {
    return first[stack] != StackId::empty &&
           frame_matches(profile.frames[profile.stacks[first[stack]].frame], matcher);
  });
  warn_of_unused(profile, matcher, "no such function calls an allocator or an --alloc-fn itself");
  return dropped;
}

bool drop_unfocused(Profile& profile, FunctionMatcher& matcher) {
  if (matcher.empty()) return false;
  std::vector<bool> frames;
  for (const Frame& frame : profile.frames) frames.push_back(frame_matches(frame, matcher));
  std::vector<bool> stacks(profile.stacks.size());
  for (std::size_t index = 1; index < stacks.size(); ++index) {
    const Stack& stack = profile.stacks[static_cast<StackId>(index)];
    stacks[index] = stacks[index_of(stack.caller)] || frames[index_of(stack.frame)];
  }
  warn_of_unused(profile, matcher, "no stack has such a function");
  return drop_sites_if(profile, [&](StackId stack) { return !stacks[index_of(stack)]; });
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
    if (total < snapshot.heap_bytes) {
      snapshot.extra_bytes = static_cast<std::uint64_t>(__uint128_t{snapshot.extra_bytes} * total /
                                                        snapshot.heap_bytes);
    }
    snapshot.heap_bytes = total;
  }
  process.peak.reset();
  process.peak = largest_snapshot(process);
  // It would count the blocks that were left out as the allocator's free space.
  process.memory.clear();
}

void recount(Profile& profile) {
  bool peak_moved = false;
  std::size_t lost_snapshots = 0;
  for (Process& process : profile.processes) {
    const std::uint64_t old_peak = peak_bytes_of(process);
    const std::size_t old_snapshots = process.timeline.size();
    recount_timeline(process);
    lost_snapshots += old_snapshots - process.timeline.size();
    // Only the old peak is known to bound the heap between snapshots.
    peak_moved |= peak_bytes_of(process) != old_peak && !process.sites.empty();
  }
  if (peak_moved) {
    profile.warnings.emplace_back(
        "the filtered peak is approximate: it may have been higher between two snapshots");
  }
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
  if (alloc_fns.empty() && ignore_fns.empty() && focus.empty()) return;

  // The focus comes first, so that it can be a wrapper too.
  bool dropped = drop_unfocused(profile, focus);
  strip_alloc_fns(profile, alloc_fns);
  dropped |= drop_ignored(profile, ignore_fns);
  for (Process& process : profile.processes) forget_written_trees(process);
  if (dropped) recount(profile);
}

}  // namespace cairn
