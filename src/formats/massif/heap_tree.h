#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace cairn {

struct HeapTreeOptions {
  double threshold_percent = 1.0;  // Of a snapshot's total; smaller nodes are summarised.
  std::uint32_t depth = std::numeric_limits<std::uint32_t>::max();  // In real frames.
  bool show_below_main = false;
};

struct HeapNode {
  enum class Kind : std::uint8_t {
    root,
    frame,
    summary,     // `places` siblings that are each under the threshold.
    no_callers,  // Stacks that end at the parent, although others go on.
  };
  Kind kind = Kind::root;
  FrameId frame{};
  std::uint32_t places = 0;
  std::uint32_t children = 0;
  std::uint64_t bytes = 0;
};

// The root's children called an allocator, and theirs are the callers. Each node is followed by
// its children's subtrees, largest first.
using HeapTree = std::vector<HeapNode>;

// Whether this is one of the functions of libc that run before main.
bool is_below_main(std::string_view function);

// Builds the trees of one process by Massif's rules. Both arguments must outlive it.
class HeapTreeBuilder {
 public:
  HeapTreeBuilder(const Profile& profile, const Process& process, const HeapTreeOptions& options);

  // `snapshot` must not be less than in the call before.
  HeapTree tree_at(std::size_t snapshot);

 private:
  // One site on its way down the tree.
  struct Walker {
    StackId stack;  // What is left of it.
    std::uint32_t frames_left;
    std::uint64_t bytes;
  };
  // A node, and the walkers that pass through it.
  struct Branch {
    HeapNode node;
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  void advance_to(std::size_t snapshot);
  std::vector<Branch> split(const Branch& parent, std::uint64_t significant_bytes);
  void sort_siblings(std::vector<Branch>& siblings) const;

  const Profile& profile_;
  const Process& process_;
  HeapTreeOptions options_;
  Table<StackId, std::uint32_t> shown_frames_;

  std::size_t next_snapshot_ = 0;
  Table<SiteId, std::uint64_t> live_bytes_;
  std::vector<bool> seen_;  // A site stays in the tree after its blocks are freed.

  std::vector<Walker> walkers_;
  std::vector<Walker> moved_;
  Table<FrameId, std::uint32_t> group_of_;  // Zero between splits.
};

}  // namespace cairn
