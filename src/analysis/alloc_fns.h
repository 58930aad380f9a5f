#pragma once

#include <vector>

#include "analysis/blame.h"
#include "analysis/function_matcher.h"

namespace cairn {

// Applies --alloc-fn to the stacks that a profile has now. A function that matches is taken off the
// innermost end of a stack. So is one that the stack is blamed on, with the library frames through
// which it allocated. That is repeated until neither is the case.
class AllocFnFilter {
 public:
  // The matcher learns only of those of its rules that strip something.
  AllocFnFilter(Profile& profile, FunctionMatcher& matcher);

  // It may add a frame and a stack to the profile, for the outer part of a frame's inlined calls.
  StackId strip(StackId stack);

 private:
  // Where a stripped stack ends: in which stack, and after how many of that frame's places.
  struct End {
    StackId stack = StackId::empty;
    std::uint32_t places = 0;
    bool is_blamed_on_alloc_fn = false;  // Before it was stripped.
  };

  bool matches(FunctionMatcher& matcher, PlaceId id) const;
  void find_ends();
  void note_use(StackId stack, std::size_t first_place);

  Profile& profile_;
  FunctionMatcher& matcher_;
  Blame blame_;
  Table<PlaceId, std::uint8_t> is_alloc_fn_;
  Table<StackId, End> ends_;
  std::vector<bool> is_noted_;  // By stack.
  tsl::robin_map<std::uint64_t, FrameId> outer_parts_;
  tsl::robin_map<std::uint64_t, StackId> outer_stacks_;
};

}  // namespace cairn
