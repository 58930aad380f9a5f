#include "analysis/tree/folded_stacks.h"

#include <algorithm>
#include <map>

namespace cairn {

FoldedStacks::FoldedStacks(const Profile& profile, const Blame& blame, const Process& process,
                           bool keeps_all_frames)
    : blame_(blame) {
  find_functions();
  const Table<StackId, CallId> by_stack = add_stacks(profile, process, keeps_all_frames);
  leaves_.reserve(process.sites.size());
  for (const Site& site : process.sites) {
    const CallId call = by_stack[site.stack];
    leaves_.add(call != CallId::none ? call : add_call(call, blame[site.stack].blamed));
  }
  first_folded_ = static_cast<CallId>(calls_.size());
  if (keeps_all_frames) return;
  for (const SiteId site : process.sites.ids()) {
    const PlaceId via = blame[process.sites[site].stack].via;
    if (via != PlaceId::none) leaves_[site] = add_call(leaves_[site], via);
  }
}

void FoldedStacks::find_functions() {
  std::map<std::tuple<StringId, StringId, ModuleId, std::uint64_t>, PlaceId> first_places;
  functions_.add(PlaceId::none);
  for (const PlaceId id : blame_.places().ids()) {
    if (id == PlaceId::none) continue;
    const CodePlace& place = blame_.places()[id];
    const std::tuple function(place.location.function, place.location.file, place.module,
                              place.offset);
    functions_.add(first_places.try_emplace(function, id).first->second);
  }
}

CallId FoldedStacks::add_call(CallId caller, PlaceId place) {
  const CallId call = calls_.add({caller, place, CallId::none, calls_[caller].first_callee});
  return calls_[caller].first_callee = call;
}

Table<StackId, CallId> FoldedStacks::add_stacks(const Profile& profile, const Process& process,
                                                bool keeps_all_frames) {
  std::vector<bool> is_used(profile.stacks.size());
  for (const Site& site : process.sites) {
    for (StackId id = site.stack; !is_used[index_of(id)]; id = profile.stacks[id].caller) {
      is_used[index_of(id)] = true;
    }
  }
  Table<StackId, CallId> by_stack(profile.stacks.size());
  for (const StackId id : profile.stacks.ids()) {
    if (id == StackId::empty || !is_used[index_of(id)]) continue;
    const Stack& stack = profile.stacks[id];
    CallId call = by_stack[stack.caller];
    for (const PlaceId place : blame_.places_in(stack.frame)) {
      const PlaceId outer = calls_[call].place;
      const Relevance least = std::max(blame_.relevance(outer), Relevance::library_allocator);
      if (!keeps_all_frames && blame_.relevance(place) < least) continue;
      if (place == outer) continue;
      call = add_call(functions_[place] == functions_[outer] ? calls_[call].caller : call, place);
    }
    by_stack[id] = call;
  }
  return by_stack;
}

}  // namespace cairn
