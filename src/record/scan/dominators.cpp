#include "record/scan/dominators.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "record/scan/large_vector.h"

// The Semi-NCA algorithm (Georgiadis, Tarjan and Werneck, "Finding Dominators in Practice").
namespace cairn {
namespace {

// A node's place in a depth-first search. 0 is an imaginary node that points to every root.
using Number = std::uint32_t;

struct SearchTree {
  std::vector<Node> nodes;
  std::vector<Number> parents;
  std::vector<std::uint32_t> first_predecessor;
  std::vector<Number> predecessors;
};

std::vector<Number> search(const HeapGraph& graph, const Reachability& reachability,
                           SearchTree& tree) {
  std::vector numbers = large_vector<Number>(graph.node_count());
  tree.nodes = large_vector(1, reachability.order.size() + 1, kNoNode);
  tree.parents = large_vector<Number>(1, reachability.order.size() + 1);
  // The path is in the tree's parents, so each step of it needs only the edges that are left.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> edges_left;
  edges_left.reserve(reachability.order.size());
  Number current = 0;
  const auto enter = [&](Node node) {
    tree.parents.push_back(current);
    current = numbers[node] = static_cast<Number>(tree.nodes.size());
    tree.nodes.push_back(node);
    edges_left.emplace_back(graph.first_edge[node], graph.first_edge[node + 1]);
    const std::span edges = graph.edges_of(node);
    for (const Edge edge : edges.first(std::min<std::size_t>(edges.size(), 4))) {
      __builtin_prefetch(&graph.first_edge[edge.target()]);
      __builtin_prefetch(&numbers[edge.target()]);
      __builtin_prefetch(&reachability.ranks[edge.target()]);
    }
  };
  for (Node root = graph.first_root(); root < graph.node_count(); ++root) {
    for (enter(root); current != 0;) {
      auto& [next, end] = edges_left.back();
      if (next == end) {
        edges_left.pop_back();
        current = tree.parents[current];
        continue;
      }
      const Edge edge = graph.edges[next++];
      if (numbers[edge.target()] == 0 && reachability.may_own(tree.nodes[current], edge))
        enter(edge.target());
    }
  }
  return numbers;
}

// The tree's own edges are left out, since they are in its parents.
void list_predecessors(const HeapGraph& graph, const Reachability& reachability,
                       const std::vector<Number>& numbers, SearchTree& tree) {
  // In batches, so that the cache misses of many edges overlap.
  const auto for_each_edge = [&](const auto& visit) {
    constexpr std::size_t kBatchEdges = 64;
    std::vector<std::pair<Number, Number>> batch;
    const auto flush = [&] {
      for (const auto& [from, to] : batch) {
        __builtin_prefetch(&tree.parents[to]);
        __builtin_prefetch(&tree.first_predecessor[to]);
      }
      for (const auto& [from, to] : batch) {
        if (tree.parents[to] != from) visit(from, to);
      }
      batch.clear();
    };
    for (Node node = 0; node < graph.node_count(); ++node) {
      if (numbers[node] == 0) continue;
      for (std::size_t index = graph.first_edge[node]; index < graph.first_edge[node + 1];
           ++index) {
        const Node later =
            graph.edges[std::min(index + kBatchEdges / 2, graph.edges.size() - 1)].target();
        __builtin_prefetch(&numbers[later]);
        __builtin_prefetch(&reachability.ranks[later]);
        const Edge edge = graph.edges[index];
        if (reachability.may_own(node, edge))
          batch.emplace_back(numbers[node], numbers[edge.target()]);
      }
      if (batch.size() >= kBatchEdges) flush();
    }
    flush();
  };
  std::vector<std::uint32_t>& first = tree.first_predecessor;
  first = large_vector<std::uint32_t>(tree.nodes.size() + 1);
  for_each_edge([&](Number, Number to) { ++first[to]; });
  std::partial_sum(first.begin(), first.end(), first.begin());
  tree.predecessors = large_vector<Number>(first.back());
  for_each_edge([&](Number from, Number to) { tree.predecessors[--first[to]] = from; });
}

std::vector<Number> find_semidominators(const SearchTree& tree) {
  // A forest of the nodes that are done. Each knows the least semidominator up to its `ancestor`.
  struct Link {
    Number ancestor;
    Number least;
  };
  const auto count = static_cast<Number>(tree.nodes.size());
  std::vector<Number> semidominators(count);
  std::vector links = large_vector<Link>(count);
  for (Number number = count - 1; number > 0; --number) {
    constexpr std::uint32_t kLookAhead = 16;
    Number least = tree.parents[number];
    for (std::uint32_t index = tree.first_predecessor[number];
         index < tree.first_predecessor[number + 1]; ++index) {
      if (index >= kLookAhead) __builtin_prefetch(&links[tree.predecessors[index - kLookAhead]]);
      Number at = tree.predecessors[index];
      if (at <= number) least = std::min(least, at);
      // Each step also halves the path, for the next search.
      for (; at > number; at = links[at].ancestor) {
        Link& link = links[at];
        if (link.ancestor > number) {
          const Link above = links[link.ancestor];
          link = {above.ancestor, std::min(link.least, above.least)};
        }
        least = std::min(least, link.least);
      }
    }
    semidominators[number] = least;
    links[number] = {tree.parents[number], least};
  }
  return semidominators;
}

// A node's dominator is its parent's nearest dominator that is not below its semidominator.
// Skew-binary jumps find that in logarithmic time, where a long chain would take quadratic.
void replace_parents_by_dominators(std::vector<Number>& parents,
                                   const std::vector<Number>& semidominators) {
  struct Jump {
    Number to;
    std::uint32_t depth;
  };
  std::vector jumps = large_vector<Jump>(parents.size());
  for (Number number = 1; number < parents.size(); ++number) {
    Number at = parents[number];
    while (at > semidominators[number]) {
      at = jumps[at].to > semidominators[number] ? jumps[at].to : parents[at];
    }
    parents[number] = at;
    const Jump near = jumps[at];
    const Jump far = jumps[near.to];
    const bool are_equal = near.depth - far.depth == far.depth - jumps[far.to].depth;
    jumps[number] = {are_equal ? far.to : at, near.depth + 1};
  }
}

template <class Value>
void release(std::vector<Value>& values) {
  values = std::vector<Value>();
}

}  // namespace

std::vector<Node> find_dominators(HeapGraph& graph, const Reachability& reachability) {
  SearchTree tree;
  list_predecessors(graph, reachability, search(graph, reachability, tree), tree);
  release(graph.edges);
  release(graph.first_edge);
  const std::vector<Number> semidominators = find_semidominators(tree);
  release(tree.predecessors);
  release(tree.first_predecessor);
  replace_parents_by_dominators(tree.parents, semidominators);
  std::vector dominators = large_vector(graph.node_count(), 0, kNoNode);
  for (Number number = 1; number < tree.nodes.size(); ++number) {
    dominators[tree.nodes[number]] = tree.nodes[tree.parents[number]];
  }
  return dominators;
}

}  // namespace cairn
