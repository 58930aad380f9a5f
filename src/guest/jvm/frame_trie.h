#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <vector>

#include "guest/jvm/hashing.h"

namespace cairn::jvm {

// A trie whose edges are pairs of words. Most nodes have one edge, and are made in the order in
// which they will be walked. So each holds its first edge itself, and only the others are hashed.
class FrameTrie {
 public:
  static constexpr std::uint32_t kRoot = 0;
  static constexpr std::uint32_t kNowhere = 0;
  // An edge leads to a node or, with this bit set, to a number of the caller's.
  static constexpr std::uint32_t kLeafBit = 1U << 31;

  std::size_t size() const { return nodes_.size() + other_edges_.size(); }

  std::uint32_t follow(std::uint32_t node, const WordPair& label) const {
    if (nodes_[node].label == label) return nodes_[node].target;
    const auto edge = other_edges_.find({label, node});
    return edge == other_edges_.end() ? kNowhere : edge->second;
  }

  // Adds a node if there is no such edge.
  std::uint32_t extend(std::uint32_t node, const WordPair& label) {
    if (const std::uint32_t target = follow(node, label); target != kNowhere) return target;
    const auto added = static_cast<std::uint32_t>(nodes_.size());
    nodes_.emplace_back();
    link(node, label, added);
    return added;
  }

  void link(std::uint32_t node, const WordPair& label, std::uint32_t target) {
    if (nodes_[node].target == kNowhere || nodes_[node].label == label) {
      nodes_[node] = {label, target};
    } else {
      other_edges_[{label, node}] = target;
    }
  }

 private:
  struct Node {
    WordPair label{};
    std::uint32_t target = kNowhere;
  };
  struct Edge {
    WordPair label;
    std::uint32_t from;

    bool operator==(const Edge&) const = default;
  };
  struct EdgeHash {
    std::size_t operator()(const Edge& edge) const {
      return mix(edge.label.first, edge.label.second ^ std::uint64_t{edge.from} << 32);
    }
  };

  std::vector<Node> nodes_{1};
  tsl::robin_map<Edge, std::uint32_t, EdgeHash> other_edges_;
};

}  // namespace cairn::jvm
