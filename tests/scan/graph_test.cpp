#include <gtest/gtest.h>

#include <random>

#include "record/scan/block_index.h"
#include "record/scan/dominators.h"

namespace cairn {
namespace {

HeapGraph random_graph(std::mt19937& random) {
  HeapGraph graph{std::vector<ledger::ListedBlock>(1 + random() % 40),
                  std::vector<Root>(random() % 4)};
  const auto most_edges = 2 + random() % 3;
  for (Node node = 0; node < graph.node_count(); ++node) {
    graph.first_edge.push_back(static_cast<std::uint32_t>(graph.edges.size()));
    for (auto left = random() % most_edges; left > 0; --left) {
      const auto target = static_cast<Node>(random() % graph.blocks.size());
      const auto doubts = static_cast<std::uint32_t>(random() % 4 == 0 ? random() % kRanks : 0);
      graph.edges.emplace_back(target, doubts);
    }
  }
  graph.first_edge.push_back(static_cast<std::uint32_t>(graph.edges.size()));
  return graph;
}

template <class Follows>
std::vector<bool> reached_from(const HeapGraph& graph, std::vector<Node> pending,
                               const Follows& follows) {
  std::vector<bool> reached(graph.node_count());
  while (!pending.empty()) {
    const Node node = pending.back();
    pending.pop_back();
    if (reached[node]) continue;
    reached[node] = true;
    for (const Edge edge : graph.edges_of(node)) {
      if (follows(node, edge)) pending.push_back(edge.target());
    }
  }
  return reached;
}

std::vector<Node> roots_of(const HeapGraph& graph) {
  std::vector<Node> roots;
  for (Node root = graph.first_root(); root < graph.node_count(); ++root) roots.push_back(root);
  return roots;
}

TEST(HeapGraphs, HaveTheDominatorsThatRemovingEachNodeShows) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    const HeapGraph graph = random_graph(random);
    const Reachability found = find_reachable(graph);
    HeapGraph spent = graph;
    const std::vector<Node> dominators = find_dominators(spent, found);
    for (Node removed = 0; removed < graph.node_count(); ++removed) {
      const std::vector<bool> reached = reached_from(
          graph, roots_of(graph),
          [&](Node from, Edge edge) { return from != removed && found.may_own(from, edge); });
      for (Node block = 0; block < graph.first_root(); ++block) {
        Node above = dominators[block];
        while (above != kNoNode && above != removed) above = dominators[above];
        ASSERT_EQ(above == removed, !reached[block] && found.ranks[block] != Reachability::kLost)
            << "seed " << seed << ", block " << block << ", without " << removed;
      }
    }
  }
}

TEST(HeapGraphs, LoseEachUnreachableBlockThroughOneThatLeadsToIt) {
  const auto any = [](Node, Edge) { return true; };
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    const HeapGraph graph = random_graph(random);
    const Reachability found = find_reachable(graph);
    const std::vector<bool> reachable = reached_from(graph, roots_of(graph), any);
    for (Node block = 0; block < graph.first_root(); ++block) {
      ASSERT_EQ(found.ranks[block] != Reachability::kLost, reachable[block]) << seed;
      if (reachable[block]) continue;
      const Node leader = found.via[block];
      ASSERT_EQ(found.via[leader], leader) << seed;
      ASSERT_TRUE(reached_from(graph, {leader}, any)[block]) << seed;
    }
  }
}

TEST(BlockIndexes, FindTheBlockAroundAnyAddress) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<ledger::ListedBlock> blocks(1 + random() % 200);
    std::uint64_t end = 4096;
    for (ledger::ListedBlock& block : blocks) {
      block.address = (end + (random() >> (random() % 16 == 0 ? 30 : 58))) & 0xffff'ffff'ffff;
      block.size = (1 + (random() >> (random() % 16 == 0 ? 34 : 57))) & 0xff'ffff'ffff;
      end = block.usable_end();
    }
    const BlockIndex index(blocks);
    ASSERT_EQ(index.find(0), kNoNode);
    ASSERT_EQ(index.find(end + 1), kNoNode);
    for (Node node = 0; node < blocks.size(); ++node) {
      ASSERT_EQ(index.find(blocks[node].address), node) << seed;
      ASSERT_EQ(index.find(blocks[node].usable_end() - 1), node) << seed;
    }
  }
}

}  // namespace
}  // namespace cairn
