#include "view/terminal/outline.h"

#include <algorithm>

namespace cairn {

void Outline::reset() {
  constexpr std::size_t kMostLevels = 8;
  // Opening takes time in proportion to the stacks, and a key should be answered at once.
  constexpr std::size_t kMostStacks = 1'500'000;
  open_.clear();
  rows_.clear();
  std::vector<NodeId> level = tree_.children(NodeId::root);
  const std::int64_t half = tree_[NodeId::root].magnitude() / 2;
  for (std::size_t cost = 0; !level.empty() && open_.size() < kMostLevels;) {
    cost += tree_.cost_of_opening(level[0]);
    if (cost > kMostStacks || tree_[level[0]].magnitude() < half) break;
    open_.insert(level[0]);
    level = tree_.children(level[0]);
    if (level.size() > 1) break;
  }
  list_rows(NodeId::root);
}

void Outline::refresh() { list_rows(selected_node()); }

// Selects the wanted node, or else the nearest of its parents that has a row.
void Outline::list_rows(NodeId wanted) {
  rows_.clear();
  for (std::vector<Row> left = {{NodeId::root, 0}}; !left.empty();) {
    const Row row = left.back();
    left.pop_back();
    if (row.node != NodeId::root) rows_.push_back(row);
    if (row.node != NodeId::root && !is_open(row.node)) continue;
    const std::vector<NodeId> children = tree_.children(row.node);
    const bool has_siblings =
        row.node != NodeId::root &&
        (children.size() > 1 || (!left.empty() && left.back().indent == row.indent));
    for (auto child = children.rbegin(); child != children.rend(); ++child) {
      left.push_back({*child, row.indent + (has_siblings ? 1 : 0)});
    }
  }
  for (selected_ = 0; wanted != NodeId::root; wanted = tree_[wanted].parent) {
    const auto found = std::ranges::find(rows_, wanted, &Row::node);
    if (found == rows_.end()) continue;
    selected_ = static_cast<std::size_t>(found - rows_.begin());
    break;
  }
}

void Outline::move_by(std::ptrdiff_t rows) {
  const std::ptrdiff_t last = std::max<std::ptrdiff_t>(std::ssize(rows_) - 1, 0);
  selected_ = static_cast<std::size_t>(
      std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(selected_) + rows, 0, last));
}

void Outline::go_in() {
  const NodeId node = selected_node();
  if (node == NodeId::root || !tree_[node].has_children) return;
  open_.insert(node).second ? list_rows(node) : move_by(1);
}

void Outline::go_out() {
  const NodeId node = selected_node();
  const bool was_open = open_.erase(node) != 0 && tree_[node].has_children;
  list_rows(was_open || tree_[node].parent == NodeId::root ? node : tree_[node].parent);
}

Outline::Path Outline::path_of(NodeId node, const Namer& name) const {
  Path path;
  for (; node != NodeId::root; node = tree_[node].parent) path.push_back(name(node));
  std::ranges::reverse(path);
  return path;
}

void Outline::copy_from(const Outline& other, const Namer& others_name, const Namer& name) {
  std::set<Path> open_paths;
  for (const NodeId node : other.open_) open_paths.insert(other.path_of(node, others_name));
  const Path selected_path = other.path_of(other.selected_node(), others_name);
  open_.clear();
  NodeId wanted = NodeId::root;
  for (std::vector<NodeId> left = {NodeId::root}; !left.empty();) {
    const NodeId parent = left.back();
    left.pop_back();
    Path path = path_of(parent, name);
    for (const NodeId child : tree_.children(parent)) {
      path.push_back(name(child));
      if (path.size() <= selected_path.size() &&
          std::equal(path.begin(), path.end(), selected_path.begin())) {
        wanted = child;
      }
      if (open_paths.contains(path)) {
        open_.insert(child);
        left.push_back(child);
      }
      path.pop_back();
    }
  }
  list_rows(wanted);
}

}  // namespace cairn
