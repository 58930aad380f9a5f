#pragma once

#include <cstdint>
#include <span>

namespace cairn::guest {

// One thread's way into the ledger's trie of stacks. It remembers its last path from the root,
// most of which the next stack shares.
class StackTrie {
 public:
  struct Link {
    std::uint32_t frame;
    std::uint32_t node;
  };
  struct Found {
    std::uint32_t site;  // 0 if recording has stopped.
    bool is_new;
  };

  // `path` has room for the deepest stack.
  void start(Link* path) { *this = {}, path_ = path; }

  // Past the cap on stacks, a new one loses its outer frames, so that memory stays bounded and
  // every block still has a site.
  Found site_for(std::span<const std::uint32_t> innermost_first);

 private:
  struct Room {
    std::uint64_t sites;
    std::uint64_t nodes;
  };

  Found find_or_add(std::span<const std::uint32_t> innermost_first, Room room);
  std::uint32_t follow(std::span<const std::uint32_t> innermost_first);
  Found add(std::span<const std::uint32_t> innermost_first, Room room);

  Link* path_ = nullptr;
  std::size_t length_ = 0;
};

}  // namespace cairn::guest
