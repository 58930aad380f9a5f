#pragma once

#include <cstdint>
#include <vector>

#include "analysis/blame.h"

namespace cairn {

enum class CallId : std::uint32_t { none = 0 };

// A process's stacks as a call tree shows them: a call for each place, inlined or not, and one for
// a function that calls itself. Unless all frames are kept, a stack has only the places that would
// be blamed if it ended there, and then the library's function through which it allocated.
class FoldedStacks {
 public:
  struct Call {
    CallId caller = CallId::none;  // Its id is smaller.
    PlaceId place = PlaceId::none;
    CallId first_callee = CallId::none;
    CallId next_sibling = CallId::none;
  };

  // The blame must outlive it.
  FoldedStacks(const Profile& profile, const Blame& blame, const Process& process,
               bool keeps_all_frames);

  const Blame& blame() const { return blame_; }
  const Table<CallId, Call>& calls() const { return calls_; }
  // By site: the innermost call. One with no stack has a call of PlaceId::none.
  const Table<SiteId, CallId>& leaves() const { return leaves_; }
  // Whether a call stands for all of a library's frames, and so has no callees.
  bool is_folded(CallId call) const { return call >= first_folded_; }
  // The first place that is in the same function.
  PlaceId function_of(PlaceId place) const { return functions_[place]; }

 private:
  void find_functions();
  CallId add_call(CallId caller, PlaceId place);
  Table<StackId, CallId> add_stacks(const Profile& profile, const Process& process,
                                    bool keeps_all_frames);

  const Blame& blame_;
  Table<PlaceId, PlaceId> functions_;
  Table<CallId, Call> calls_{1};
  Table<SiteId, CallId> leaves_;
  CallId first_folded_ = CallId::none;
};

}  // namespace cairn
