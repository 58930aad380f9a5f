#pragma once

#include <cstddef>
#include <cstdint>

#include "guest/native/recorder/code_map.h"
#include "guest/native/recorder/stack_trie.h"
#include "guest/native/unwind/path_cache.h"
#include "guest/native/unwind/walker.h"
#include "guest/python/stack_finder.h"

namespace cairn::guest {

// Turns one thread's present call stack into a site.
class SiteFinder {
 public:
  static std::size_t workspace_bytes(std::uint32_t depth);
  void start(std::uint32_t depth, void* workspace);

  // 0 if recording has stopped.
  [[gnu::always_inline]] std::uint32_t find(Anchor anchor, std::uint32_t code_generation) {
    if (ledger::load(checked_generation_) != code_generation) [[unlikely]] {
      refresh();
    }
    if (python::is_present()) [[unlikely]] {
      const std::uint32_t site = python_.find(*this, anchor);
      if (site != python::StackFinder::kNoPythonCall) return site;
    }
    if (paths_.skip_this_lookup()) [[unlikely]] {
      return walk(anchor);
    }
    PathCache::Miss miss;
    const std::uint32_t site = paths_.find(anchor, miss);
    if (site != 0) [[likely]] {
      return site;
    }
    return walk_and_remember(anchor, miss);
  }

  void forget();
  // Any thread may call it, after this one may have got another name.
  void check_name_again() { ledger::publish(checked_generation_, kUnchecked); }
  // For a new ledger, which numbers names anew.
  void forget_name() {
    trie_.set_thread(0);
    check_name_again();
  }
  // When its thread is gone.
  void shrink() {
    paths_.release();
    python_.release();
  }

  const python::StackFinder& python() const { return python_; }
  // The frames inside the one that holds an address of the stack, innermost first.
  std::span<const std::uint32_t> frames_below(std::uintptr_t address, Anchor anchor);
  // For up to one frame more than the depth. 0 if recording has stopped.
  std::uint32_t site_of(std::span<const std::uint32_t> frames) {
    return trie_.site_for(frames).site;
  }

 private:
  static constexpr std::uint32_t kUnchecked = UINT32_MAX;

  void refresh();
  std::span<const std::uint32_t> marked_if_cut(std::span<std::uint32_t> stack);
  std::uint32_t walk(Anchor anchor);
  std::uint32_t walk_and_remember(Anchor anchor, const PathCache::Miss& miss);

  // The same as generation_, unless the thread's name has to be read again.
  std::uint32_t checked_generation_ = kUnchecked;
  std::uint32_t generation_ = 0;
  std::uint32_t unknown_callers_ = 0;  // Their frame, once it is needed.
  PathCache paths_;
  std::uint64_t* checks_ = nullptr;
  TriePath::Link* trie_path_ = nullptr;
  StackTrie trie_;
  Walker walker_;
  python::StackFinder python_;
};

}  // namespace cairn::guest
