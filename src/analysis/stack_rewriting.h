#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "profile/profile.h"

namespace cairn {

// Takes allocation functions off the innermost end of stacks, up to the first frame that is not
// one. A real function's name strips its whole frame. An inlined one strips itself and what was
// inlined into it, which adds a frame and a stack to the profile. The profile may grow meanwhile.
class AllocFnStripper {
 public:
  using Predicate = std::function<bool(StringId function)>;
  enum class Inlined : bool { kept, stripped };

  // `is_alloc_fn` is asked once about each location that could be stripped, and about no other.
  AllocFnStripper(Profile& profile, Predicate is_alloc_fn, Inlined inlined = Inlined::stripped);

  StackId strip(StackId stack);

 private:
  std::optional<FrameId> what_is_left(FrameId id);

  Profile& profile_;
  Predicate is_alloc_fn_;
  Inlined inlined_;
  Table<FrameId, std::optional<std::optional<FrameId>>> frames_;
  tsl::robin_map<StackId, StackId> known_;
  std::vector<StackId> path_;
};

// Changes each site, and leaves out those for which `rewrite` is false. Sites that then have the
// same stack, type and thread become one, unless only some are kept by the runtime or were
// inherited by fork. Snapshots' heap_bytes are left as they were.
void rewrite_sites(Process& process, const std::function<bool(Site&)>& rewrite);

// The same for giving each site another stack, or none to leave it out.
using Restack = std::function<std::optional<StackId>(StackId)>;
void restack_sites(Process& process, const Restack& restack);
void restack_sites(Profile& profile, const Restack& restack);

// Keeps the innermost `depth` real frames of every site's stack.
void cut_to_depth(Profile& profile, std::size_t depth);

// Drops operator new and the malloc family from the innermost end of every stack.
void strip_allocator_frames(Profile& profile);

}  // namespace cairn
