#include "analysis/leaks.h"

#include <utility>

namespace cairn {

bool has_exit(const Process& process) {
  return process.ending.kind != Ending::Kind::replaced &&
         process.ending.kind != Ending::Kind::killed && !process.timeline.empty() &&
         process.timeline.back().has_breakdown;
}

Breakdown leaks_of(const Process& process) {
  Breakdown leaks = breakdown_at(process, process.timeline.size() - 1);
  for (const SiteId id : process.sites.ids()) {
    const Site& site = process.sites[id];
    // What a forked child inherited is its parent's to free.
    if (site.allocated.bytes < leaks[id].bytes) leaks[id] = site.allocated;
    if (site.kept_by_runtime) leaks[id] = {};
  }
  return leaks;
}

LeakSuppressions::LeakSuppressions(const Profile& profile,
                                   const std::vector<std::string>& suppressions)
    : profile_(profile), matcher_(profile.strings), by_stack_(profile.stacks.size()) {
  matcher_.add("--suppress", FunctionMatcher::Kind::name_or_pattern, suppressions);
  by_stack_[StackId::empty] = Suppressed::no;
}

std::uint64_t LeakSuppressions::remove_from(Breakdown& leaks, const Process& process) {
  std::uint64_t bytes = 0;
  for (const SiteId site : process.sites.ids()) {
    if (leaks[site].bytes > 0 && is_suppressed(process.sites[site].stack)) {
      bytes += std::exchange(leaks[site], {}).bytes;
    }
  }
  return bytes;
}

bool LeakSuppressions::is_suppressed(StackId stack) {
  std::vector<StackId> unknown;
  for (; by_stack_[stack] == Suppressed::unknown; stack = profile_.stacks[stack].caller) {
    unknown.push_back(stack);
  }
  Suppressed answer = by_stack_[stack];
  for (auto next = unknown.rbegin(); next != unknown.rend(); ++next) {
    for (const Location& location : profile_.frames[profile_.stacks[*next].frame].locations) {
      if (matcher_.matches(location.function)) answer = Suppressed::yes;
    }
    by_stack_[*next] = answer;
  }
  return answer == Suppressed::yes;
}

}  // namespace cairn
