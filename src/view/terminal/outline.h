#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "analysis/tree/call_tree.h"

namespace cairn {

// Which nodes of a call tree are open, and which is selected.
class Outline {
 public:
  struct Row {
    NodeId node;
    std::size_t indent;  // An only child has its parent's.
  };
  // A node, by the names that lead to it, which another profile of the program has too.
  using Path = std::vector<std::string>;
  using Namer = std::function<std::string(NodeId)>;

  // The tree must outlive it.
  explicit Outline(CallTree& tree) : tree_(tree) {}

  // For a tree that has been started anew: opens the way to its first fork.
  void reset();
  // After the tree's values have changed.
  void refresh();

  const std::vector<Row>& rows() const { return rows_; }
  std::size_t selected() const { return selected_; }
  // The root, if there are no rows.
  NodeId selected_node() const { return rows_.empty() ? NodeId::root : rows_[selected_].node; }
  bool is_open(NodeId node) const { return open_.contains(node); }

  void move_by(std::ptrdiff_t rows);
  // Opens the selected row or, if it is open, goes to its first child.
  void go_in();
  // Closes it or, if it is closed, goes to its parent.
  void go_out();

  // Opens and selects the same paths as another outline has.
  void copy_from(const Outline& other, const Namer& others_name, const Namer& name);

 private:
  Path path_of(NodeId node, const Namer& name) const;
  void list_rows(NodeId wanted);

  CallTree& tree_;
  std::set<NodeId> open_;
  std::vector<Row> rows_;
  std::size_t selected_ = 0;
};

}  // namespace cairn
