#include "record/scan/reachability.h"

#include <array>
#include <deque>
#include <utility>

#include "record/scan/large_vector.h"

namespace cairn {
namespace {

// Breadth first, one rank after another. A block may be queued under several.
void rank_nodes(const HeapGraph& graph, Reachability& found) {
  std::array<std::deque<Node>, kRanks> queues;
  for (Node root = graph.first_root(); root < graph.node_count(); ++root) {
    found.ranks[root] = 0;
    queues[0].push_back(root);
  }
  for (std::uint32_t rank = 0; rank < kRanks; ++rank) {
    for (std::deque<Node>& queue = queues[rank]; !queue.empty(); queue.pop_front()) {
      const Node node = queue.front();
      if (found.ranks[node] != rank) continue;
      found.order.push_back(node);
      for (const Edge edge : graph.edges_of(node)) {
        const auto through_here = static_cast<std::uint8_t>(rank | edge.doubts());
        if (through_here >= found.ranks[edge.target()]) continue;
        found.ranks[edge.target()] = through_here;
        found.via[edge.target()] = node;
        queues[through_here].push_back(edge.target());
      }
    }
  }
}

void group_lost_blocks(const HeapGraph& graph, Reachability& found) {
  std::vector<Node>& leaders = found.via;
  std::vector<Node> pending;
  for (Node leader = 0; leader < graph.first_root(); ++leader) {
    if (leaders[leader] != kNoNode) continue;
    leaders[leader] = leader;
    for (pending = {leader}; !pending.empty();) {
      const Node node = pending.back();
      pending.pop_back();
      for (const Edge edge : graph.edges_of(node)) {
        const Node target = edge.target();
        if (leaders[target] == kNoNode) pending.push_back(target);
        if (leaders[target] == kNoNode || leaders[target] == target) leaders[target] = leader;
      }
    }
  }
  // A leader that was itself reached later passes its blocks on.
  for (Node block = 0; block < graph.first_root(); ++block) {
    if (found.ranks[block] != Reachability::kLost) continue;
    Node last = block;
    while (leaders[last] != last) last = leaders[last];
    for (Node next = block; next != last;) next = std::exchange(leaders[next], last);
  }
}

}  // namespace

Reachability find_reachable(const HeapGraph& graph) {
  Reachability found{large_vector(graph.node_count(), 0, Reachability::kLost),
                     {},
                     large_vector(graph.first_root(), 0, kNoNode)};
  found.order.reserve(graph.node_count());
  rank_nodes(graph, found);
  group_lost_blocks(graph, found);
  return found;
}

}  // namespace cairn
