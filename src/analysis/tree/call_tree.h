#pragma once

#include <cstdint>
#include <cstdlib>
#include <vector>

#include "analysis/tree/folded_stacks.h"
#include "analysis/tree/site_values.h"

namespace cairn {

enum class TreeDirection : std::uint8_t {
  top_down,   // From main to the allocations. A node is a function.
  bottom_up,  // From the blamed code to its callers. A node is a line.
};

enum class NodeId : std::uint32_t { root = 0 };

// A call tree whose nodes are made only when their parent is first opened. Changing the values, or
// opening a node, takes at most one pass over the stacks.
class CallTree {
 public:
  struct Node {
    NodeId parent = NodeId::root;
    PlaceId place = PlaceId::none;  // For a function, its line with the largest value.
    bool has_other_lines = false;
    bool is_folded = false;  // It stands for all of a library's frames.
    bool has_children = false;
    std::int64_t value = 0;
    std::int64_t self = 0;  // Of the stacks that end here.

    std::int64_t magnitude() const { return std::abs(value); }
    bool is_empty() const { return value == 0 && !has_children; }
  };

  // The stacks must outlive it. It has no nodes until `start` is called.
  CallTree(const FoldedStacks& stacks, SiteValues values);

  // Makes the top level anew. Unless `starts` is empty, that has the places for which it is true.
  void start(TreeDirection direction, const Table<PlaceId, std::uint8_t>& starts = {});
  void set_values(SiteValues values);

  const FoldedStacks& stacks() const { return stacks_; }
  TreeDirection direction() const { return direction_; }
  const SiteValues& values() const { return values_; }
  // Of all sites, whether or not they are in the tree.
  std::int64_t total() const { return totals_[CallId::none]; }

  const Node& operator[](NodeId node) const { return nodes_[node]; }
  // Largest first, and without the empty ones.
  std::vector<NodeId> children(NodeId node);
  // How many stacks `children` would have to look at.
  std::size_t cost_of_opening(NodeId node) const;
  // What tells a node from its siblings.
  PlaceId key_of(NodeId node) const { return key_of(nodes_[node].place); }
  // Those whose values are part of the node's, and are not 0.
  std::vector<SiteId> sites_of(NodeId node) const;

 private:
  // A stack, and how far the tree has followed it.
  struct Cursor {
    CallId call;
    CallId leaf;  // Only from the bottom up.
  };
  struct Contents {
    // From the bottom up, opening a node moves the cursors that go on to its children.
    std::vector<Cursor> cursors;
    std::uint32_t first_child = 0;  // 0 until it has been opened.
    std::uint32_t child_count = 0;
  };

  bool is_top_down() const { return direction_ == TreeDirection::top_down; }
  PlaceId key_of(PlaceId place) const { return is_top_down() ? stacks_.function_of(place) : place; }
  std::vector<Cursor> outermost_starts(const Table<PlaceId, std::uint8_t>& starts) const;
  std::vector<Cursor> innermost_starts(const Table<PlaceId, std::uint8_t>& starts) const;
  void open(NodeId id);
  void add_children(NodeId parent, const std::vector<Cursor>& cursors);
  void evaluate(NodeId id);
  void evaluate_function(Node& node, const std::vector<Cursor>& cursors) const;

  const FoldedStacks& stacks_;
  TreeDirection direction_ = TreeDirection::top_down;
  SiteValues values_;
  Table<CallId, std::int64_t> selves_;
  Table<CallId, std::int64_t> totals_;
  Table<CallId, std::uint8_t> has_values_below_;
  Table<NodeId, Node> nodes_;
  Table<NodeId, Contents> contents_;
  Table<PlaceId, NodeId> newest_by_key_;
};

}  // namespace cairn
