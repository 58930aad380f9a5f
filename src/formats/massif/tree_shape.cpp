#include "formats/massif/tree_shape.h"

#include <algorithm>
#include <optional>

#include "formats/massif/import.h"

namespace cairn {
namespace {

// Grows a tree line by line. A line's parent is on the path from the root to the line before it.
class GrowingTree {
 public:
  struct Level {
    const DrawnNode* node;
    std::size_t index;
    std::uint64_t bytes_left;  // Not yet explained by its children.
    std::size_t child_bars = 0;
  };

  explicit GrowingTree(const DrawnNode& root) { open(root); }

  const std::vector<Level>& path() const { return path_; }

  // False if the parent has too few bytes left.
  bool attach(const DrawnNode& node, std::size_t parent_depth) {
    if (node.bytes > path_[parent_depth].bytes_left) return false;
    shaped_.uneven |= !close_down_to(parent_depth + 1);
    check_tree_depth(path_.size(), node.line);
    Level& parent = path_.back();
    parent.bytes_left -= node.bytes;
    parent.child_bars = node.bars;
    ++shaped_.tree[parent.index].children;
    open(node);
    return true;
  }

  ShapedTree finish() {
    shaped_.lacks_lines = !close_down_to(0);
    return std::move(shaped_);
  }

 private:
  void open(const DrawnNode& node) {
    path_.push_back({&node, shaped_.tree.size(), node.bytes});
    shaped_.tree.push_back({node.bytes, node.label});
  }

  // False if one of those closed is more than its children.
  bool close_down_to(std::size_t levels) {
    bool adds_up = true;
    for (; path_.size() > levels; path_.pop_back()) {
      const Level& level = path_.back();
      const bool needs_children = level.index == 0 || shaped_.tree[level.index].children > 0;
      if (needs_children && level.bytes_left > 0) adds_up = false;
    }
    return adds_up;
  }

  ShapedTree shaped_;
  std::vector<Level> path_;
};

std::optional<ShapedTree> shape_by_indent(const std::vector<DrawnNode>& lines) {
  // Collapsing leaves one space for each bar, and perhaps one in front.
  const auto kept_spaces = [](const DrawnNode& node) { return node.indent > 2 * node.bars + 1; };
  if (std::ranges::none_of(lines, kept_spaces)) return std::nullopt;
  GrowingTree tree(lines.front());
  for (auto node = lines.begin() + 1; node != lines.end(); ++node) {
    const std::size_t parent_depth = node->indent / 2;
    if (node->indent % 2 != 0 || parent_depth >= tree.path().size() ||
        !tree.attach(*node, parent_depth)) {
      return std::nullopt;
    }
  }
  return tree.finish();
}

// A line has a bar for each ancestor that is not a last child. So one more bar than the line
// before means its child, and fewer mean the child of an ancestor. As many mean either the child of
// a last child or the sibling of a leaf, and a last child is one that uses up its parent's bytes.
ShapedTree shape_by_bars(const std::vector<DrawnNode>& lines) {
  // Where the lines that follow leaves were kept, a node without one has children.
  const bool marks_leaves = std::ranges::any_of(lines, &DrawnNode::is_followed_by_bars);
  GrowingTree tree(lines.front());
  bool ambiguous = false;
  bool lost_lines = false;
  for (auto node = lines.begin() + 1; node != lines.end(); ++node) {
    const std::vector<GrowingTree::Level>& path = tree.path();
    const DrawnNode& before = *path.back().node;
    const bool is_first = path.size() == 1;
    // Children come largest first, so only an empty node starts with an empty child.
    const bool fits_child = !before.is_summary && !before.is_followed_by_bars &&
                            node->bytes <= before.bytes && (node->bytes > 0 || before.bytes == 0);
    bool is_child = is_first || (fits_child && node->bars > before.bars);
    if (!is_first && fits_child && node->bars == before.bars) {
      const bool fits_sibling = node->bytes <= path[path.size() - 2].bytes_left;
      is_child = !fits_sibling || marks_leaves;
      ambiguous |= !is_child && node->bytes == 0;
    }

    std::size_t levels = path.size();
    if (!is_child) {
      --levels;
      while (levels > 0 && path[levels - 1].child_bars != node->bars) --levels;
    }
    if (levels == 0 || !tree.attach(*node, levels - 1)) lost_lines = true;
  }
  ShapedTree shaped = tree.finish();
  shaped.lacks_lines |= lost_lines;
  shaped.ambiguous = ambiguous;
  return shaped;
}

}  // namespace

ShapedTree shape_tree(const std::vector<DrawnNode>& lines) {
  std::optional<ShapedTree> shaped = shape_by_indent(lines);
  return shaped ? std::move(*shaped) : shape_by_bars(lines);
}

}  // namespace cairn
