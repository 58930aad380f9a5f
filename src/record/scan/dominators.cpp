#include "record/scan/dominators.h"

#include <algorithm>
#include <numeric>
#include <utility>

// The Semi-NCA algorithm (Georgiadis, Tarjan and Werneck, "Finding Dominators in Practice").
namespace cairn {
namespace {

// A node's place in a depth-first search. 0 is an imaginary node that points to every root.
using Number = std::uint32_t;

struct SearchTree {
  std::vector<Node> nodes = {kNoNode};
  std::vector<Number> parents = {0};
  std::vector<std::uint32_t> first_predecessor;
  std::vector<Number> predecessors;
};

std::vector<Number> search(const HeapGraph& graph, const Reachability& reachability,
                           SearchTree& tree) {
  std::vector<Number> numbers(graph.node_count());
  tree.nodes.reserve(reachability.order.size() + 1);
  tree.parents.reserve(reachability.order.size() + 1);
  // The path is in the tree's parents, so each step of it needs only its next edge.
  std::vector<std::uint32_t> next_edges;
  next_edges.reserve(reachability.order.size());
  Number current = 0;
  const auto enter = [&](Node node) {
    tree.parents.push_back(current);
    current = numbers[node] = static_cast<Number>(tree.nodes.size());
    tree.nodes.push_back(node);
    next_edges.push_back(graph.first_edge[node]);
  };
  for (Node root = graph.first_root(); root < graph.node_count(); ++root) {
    for (enter(root); current != 0;) {
      const Node node = tree.nodes[current];
      if (next_edges.back() == graph.first_edge[node + 1]) {
        next_edges.pop_back();
        current = tree.parents[current];
        continue;
      }
      const Edge edge = graph.edges[next_edges.back()++];
      if (numbers[edge.target] == 0 && reachability.may_own(node, edge)) enter(edge.target);
    }
  }
  return numbers;
}

// The tree's own edges are left out, since they are in its parents.
void list_predecessors(const HeapGraph& graph, const Reachability& reachability,
                       const std::vector<Number>& numbers, SearchTree& tree) {
  const auto for_each_edge = [&](const auto& visit) {
    for (Node node = 0; node < graph.node_count(); ++node) {
      if (numbers[node] == 0) continue;
      for (const Edge edge : graph.edges_of(node)) {
        const Number to = numbers[edge.target];
        if (tree.parents[to] != numbers[node] && reachability.may_own(node, edge)) {
          visit(numbers[node], to);
        }
      }
    }
  };
  std::vector<std::uint32_t>& first = tree.first_predecessor;
  first.resize(tree.nodes.size() + 1);
  for_each_edge([&](Number, Number to) { ++first[to]; });
  std::partial_sum(first.begin(), first.end(), first.begin());
  tree.predecessors.resize(first.back());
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
  std::vector<Link> links(count);
  for (Number number = count - 1; number > 0; --number) {
    Number least = tree.parents[number];
    for (std::uint32_t index = tree.first_predecessor[number];
         index < tree.first_predecessor[number + 1]; ++index) {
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
  std::vector<Jump> jumps(parents.size());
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
  std::vector<Node> dominators(graph.node_count(), kNoNode);
  for (Number number = 1; number < tree.nodes.size(); ++number) {
    dominators[tree.nodes[number]] = tree.nodes[tree.parents[number]];
  }
  return dominators;
}

}  // namespace cairn
