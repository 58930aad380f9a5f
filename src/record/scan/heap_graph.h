#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "ledger/heap_copy.h"
#include "profile/scan.h"

namespace cairn {

// A block's index, or after those a root's.
using Node = std::uint32_t;
inline constexpr Node kNoNode = std::numeric_limits<Node>::max();
inline constexpr Node kMostNodes = 1 << 29;

// Reasons to doubt that a pointer owns its target. A block's rank is the least union of them along
// any path to it, and owners are found among the pointers that keep to that rank.
enum Doubt : std::uint32_t { kFromStack = 1, kInterior = 2, kIncidental = 4 };
inline constexpr std::uint32_t kRanks = 8;

// Packed by hand, since GCC writes bit-fields by the byte, and a load of the whole then stalls.
class Edge {
 public:
  Edge() = default;
  Edge(Node target, std::uint32_t doubts) : word_(target * kRanks + doubts) {}

  Node target() const { return word_ / kRanks; }
  std::uint32_t doubts() const { return word_ % kRanks; }

 private:
  std::uint32_t word_ = 0;
};

struct Root {
  Owner::Kind kind = Owner::Kind::variable;
  std::string name;           // As a symbol table has it.
  std::size_t module = 0;     // Of a variable: an index into the scan's modules, from 1.
  std::uint64_t address = 0;  // Of a variable that is not thread-local: in the module's file.
};

struct HeapGraph {
  std::vector<ledger::ListedBlock> blocks;
  std::vector<Root> roots;
  std::vector<std::uint32_t> first_edge;  // By node, and then the number of edges.
  std::vector<Edge> edges;

  Node first_root() const { return static_cast<Node>(blocks.size()); }
  Node node_count() const { return static_cast<Node>(blocks.size() + roots.size()); }
  std::span<const Edge> edges_of(Node node) const {
    return {edges.data() + first_edge[node], edges.data() + first_edge[node + 1]};
  }
};

}  // namespace cairn
