#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace cairn::guest {

struct FoundSite {
  std::uint32_t site = 0;  // 0 if there is no room for it, or recording has stopped.
  bool is_new = false;
};

// A cursor in the ledger's trie of stacks. It remembers its last path from the root, most of which
// the next stack shares.
class TriePath {
 public:
  struct Link {
    std::uint32_t frame;
    std::uint32_t node;
  };

  // `links` has room for the deepest stack.
  void start(Link* links) {
    path_ = links;
    length_ = 0;
  }

  // Adds no stack once the ledger has `most_sites`.
  FoundSite find_or_add(std::span<const std::uint32_t> innermost_first, std::uint32_t thread,
                        std::uint64_t most_sites);

 private:
  std::uint32_t last_node() const { return length_ == 0 ? 0 : path_[length_ - 1].node; }
  std::uint32_t* follow(std::span<const std::uint32_t> innermost_first);
  bool add_nodes(std::span<const std::uint32_t> innermost_first, std::uint32_t& link);
  FoundSite add_site(std::uint32_t thread);

  Link* path_ = nullptr;
  std::size_t length_ = 0;
};

// Gives one thread's stacks their sites. Past the cap on stacks, a new one loses its outer frames,
// so that memory stays bounded and every block still has a site.
class StackTrie {
 public:
  void start(TriePath::Link* links) {
    whole_.start(links);
    shortened_.start(shortened_links_.data());
  }

  FoundSite site_for(std::span<const std::uint32_t> innermost_first);

  // As in a ledger::SiteKey.
  std::uint32_t thread() const { return thread_; }
  void set_thread(std::uint32_t thread) { thread_ = thread; }

 private:
  static constexpr std::array<std::size_t, 4> kShortLengths = {8, 3, 1, 0};

  std::uint32_t thread_ = 0;
  TriePath whole_;
  TriePath shortened_;
  std::array<TriePath::Link, kShortLengths[0]> shortened_links_{};
};

}  // namespace cairn::guest
