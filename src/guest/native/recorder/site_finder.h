#pragma once

#include <cstddef>
#include <cstdint>

#include "guest/native/recorder/code_map.h"
#include "guest/native/recorder/stack_trie.h"
#include "guest/native/unwind/path_cache.h"
#include "guest/native/unwind/walker.h"

namespace cairn::guest {

// Turns one thread's present call stack into a site.
class SiteFinder {
 public:
  static std::size_t workspace_bytes(std::uint32_t depth);
  void start(std::uint32_t depth, void* workspace);

  // 0 if recording has stopped.
  [[gnu::always_inline]] std::uint32_t find(Anchor anchor, std::uint32_t code_generation) {
    if (generation_ != code_generation) [[unlikely]] {
      forget();
    }
    if (paths_.skip_this_lookup()) [[unlikely]] {
      return walk(anchor);
    }
    PathCache::Miss miss;
    const std::uint32_t site = paths_.find(anchor, miss);
    return site != 0 ? site : walk_and_remember(anchor, miss);
  }

  void forget();
  // When its thread is gone.
  void shrink() { paths_.release(); }

 private:
  std::uint32_t walk(Anchor anchor);
  std::uint32_t walk_and_remember(Anchor anchor, const PathCache::Miss& miss);

  std::uint32_t generation_ = 0;
  PathCache paths_;
  std::uint64_t* checks_ = nullptr;
  TriePath::Link* trie_path_ = nullptr;
  StackTrie trie_;
  Walker walker_;
};

}  // namespace cairn::guest
