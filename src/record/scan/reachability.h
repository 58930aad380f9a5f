#pragma once

#include <cstdint>
#include <vector>

#include "record/scan/heap_graph.h"

namespace cairn {

struct Reachability {
  static constexpr std::uint8_t kLost = kRanks;

  std::vector<std::uint8_t> ranks;  // By node.
  std::vector<Node> order;          // The nodes that are reachable, each after its `via`.
  // By block. For a reachable one: what points to it on a shortest path of its rank. For another:
  // the block through which it is lost, which is itself if it is lost directly.
  std::vector<Node> via;

  bool may_own(Node from, Edge edge) const {
    return (ranks[from] | edge.doubts()) <= ranks[edge.target()];
  }
};

// Of a cycle that nothing points to, the first block is lost and the rest are lost through it.
Reachability find_reachable(const HeapGraph& graph);

}  // namespace cairn
