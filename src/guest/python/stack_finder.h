#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "guest/native/unwind/checks.h"
#include "guest/python/code_objects.h"
#include "guest/python/object_hooks.h"
#include "guest/python/stack_cache.h"

namespace cairn::guest {
class SiteFinder;
}

namespace cairn::guest::python {

// Turns one thread's stack of Python calls into a site. Below the innermost of them come the native
// frames, except for pymalloc's small blocks.
class StackFinder {
 public:
  static constexpr std::uint32_t kNoPythonCall = UINT32_MAX;

  // The site or kNoPythonCall; 0 if recording has stopped. `native` is the thread's own.
  std::uint32_t find(SiteFinder& native, Anchor anchor);

  // That of the latest object, unless it has been moved or dropped.
  StackCache::Entry* newest_entry() const { return newest_entry_; }

  void forget();
  void release();

 private:
  using Path = StackCache::Path;

  // A frame of the previous stack, with the path that ends in it.
  struct Step {
    std::uintptr_t instruction;
    Path path;
    std::uint16_t depth;  // How many frames that path has in the ledger.
    bool is_import;
    std::uint32_t frame;  // 0 if it adds none.
  };
  static constexpr Step kRootStep{.path = StackCache::kRoot};

  bool start();
  std::size_t most_steps() const;
  std::size_t workspace_bytes() const;
  bool make_room(std::size_t entries);

  std::uint32_t find_for_small_block(SiteFinder& native, std::uintptr_t frame, Anchor anchor);
  std::uint32_t find_after_change(SiteFinder& native, std::uintptr_t frame, Anchor anchor);
  std::uint32_t find_with_native_frames(SiteFinder& native, std::uintptr_t thread_state,
                                        Anchor anchor);
  std::uint32_t find_for_malloc(SiteFinder& native, Anchor anchor);

  bool is_previous_stack(std::uintptr_t frame) const;
  // Makes the steps those of the stack that ends in this frame, and leaves room for the entries of
  // a whole site. False if recording has stopped.
  bool follow(std::uintptr_t frame);
  bool follow_within_limit(std::uintptr_t frame);
  Path path_after(Path caller, std::uint32_t frame);
  Step step_after(const Step& caller, std::uintptr_t frame);
  std::uint32_t frame_for(std::uintptr_t frame, std::uint64_t key);

  std::uint32_t add_site(SiteFinder& native, std::uintptr_t frame, std::uint64_t shape,
                         std::span<const std::uint32_t> native_frames, Path from);
  std::uint32_t answer_with(StackCache::Entry& entry);

  StackCache cache_;
  StackCache::Entry* newest_entry_ = nullptr;
  Step* steps_ = nullptr;  // The root, and then the frames from the outermost.
  std::size_t step_count_ = 0;
  Path path_ = StackCache::kNoPath;         // The last step's.
  std::uint64_t code_deaths_ = UINT64_MAX;  // When the steps were taken.
  bool is_cut_ = false;                     // The previous stack had more frames than the limit.
  std::size_t limit_ = 0;
  std::uint32_t depth_ = 0;
  std::uint32_t import_frame_ = 0;
  std::uintptr_t* interpreter_frames_ = nullptr;
  std::uint32_t* ledger_frames_ = nullptr;
  FrameNamer* namer_ = nullptr;  // At the start of the workspace.
};

}  // namespace cairn::guest::python
