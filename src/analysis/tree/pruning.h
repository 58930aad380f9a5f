#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "analysis/tree/call_tree.h"

namespace cairn {

// A line of a pruned tree.
struct PrunedRow {
  enum class Kind : std::uint8_t {
    node,
    skipped,  // `count` calls in a row, from `node` on, through which nearly everything passes.
    rest,     // `count` children of `node` that there was no room for.
  };
  Kind kind = Kind::node;
  NodeId node = NodeId::root;
  std::size_t count = 0;
  std::int64_t value = 0;
  std::size_t depth = 0;  // In the whole tree, from 0.

  // Among the rows that are shown:
  std::size_t level = 0;
  bool is_only_child = false;
  bool is_last_child = false;
  bool hides_children = false;
};

// The largest nodes that fit in so many rows, or with 0 all, each before its children.
std::vector<PrunedRow> prune(CallTree& tree, std::size_t most_rows);

// The calls that a `skipped` row stands for.
std::vector<NodeId> skipped_nodes(CallTree& tree, const PrunedRow& row);

}  // namespace cairn
