#include "analysis/alloc_fns.h"

#include <span>

#include "analysis/languages/language_rules.h"

namespace cairn {

AllocFnFilter::AllocFnFilter(Profile& profile, FunctionMatcher& matcher)
    : profile_(profile), matcher_(matcher), blame_(profile), is_noted_(profile.stacks.size()) {
  FunctionMatcher trial = matcher;
  for (const PlaceId place : blame_.places().ids()) {
    is_alloc_fn_.add(place != PlaceId::none && matches(trial, place) ? 1 : 0);
  }
  find_ends();
}

// The summary has names for an address and for a Java method that are not the function's own.
bool AllocFnFilter::matches(FunctionMatcher& matcher, PlaceId id) const {
  const CodePlace& place = blame_.places()[id];
  if (matcher.matches(place.location.function)) return true;
  const bool has_other_name =
      place.location.function == StringId::empty || !rules_of(place.language).is_machine_code;
  return has_other_name && matcher.is_named(brief_name_of(profile_, place));
}

// A stack that loses its last place ends where its caller's would.
void AllocFnFilter::find_ends() {
  ends_.resize(profile_.stacks.size());
  for (const StackId id : profile_.stacks.ids()) {
    if (id == StackId::empty) continue;
    const Stack& stack = profile_.stacks[id];
    End end = ends_[stack.caller];
    Relevance highest = blame_.relevance(blame_[stack.caller].blamed);
    // What was inlined into an allocator goes with it.
    bool is_in_alloc_fn = false;
    std::uint32_t places = 0;
    for (const PlaceId place : blame_.places_in(stack.frame)) {
      ++places;
      is_in_alloc_fn |= is_alloc_fn_[place] != 0;
      if (blame_.relevance(place) >= highest) {
        highest = blame_.relevance(place);
        end.is_blamed_on_alloc_fn = is_in_alloc_fn;
      }
      if (!is_in_alloc_fn && !end.is_blamed_on_alloc_fn) end = {id, places};
    }
    ends_[id] = end;
  }
}

void AllocFnFilter::note_use(StackId stack, std::size_t first_place) {
  for (const PlaceId place :
       std::span(blame_.places_in(profile_.stacks[stack].frame)).subspan(first_place)) {
    if (is_alloc_fn_[place] != 0) matches(matcher_, place);
  }
}

StackId AllocFnFilter::strip(StackId stack) {
  const End end = ends_[stack];
  for (; stack != end.stack && !is_noted_[index_of(stack)]; stack = profile_.stacks[stack].caller) {
    is_noted_[index_of(stack)] = true;
    note_use(stack, 0);
  }
  if (end.stack == StackId::empty) return end.stack;
  const Stack last = profile_.stacks[end.stack];
  if (end.places == blame_.places_in(last.frame).size()) return end.stack;
  note_use(end.stack, end.places);
  const auto key_of = [&](auto id) { return index_of(id) + (std::uint64_t{end.places} << 32); };
  if (!outer_parts_.contains(key_of(last.frame))) {
    Frame part = profile_.frames[last.frame];
    part.locations.erase(part.locations.begin(), part.locations.end() - end.places);
    outer_parts_[key_of(last.frame)] = profile_.frames.add(std::move(part));
  }
  StackId& outer = outer_stacks_[key_of(end.stack)];
  if (outer == StackId::empty) {
    outer = profile_.stacks.add({last.caller, outer_parts_[key_of(last.frame)]});
  }
  return outer;
}

}  // namespace cairn
