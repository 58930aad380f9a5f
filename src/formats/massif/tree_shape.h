#pragma once

#include <cstdint>
#include <vector>

#include "profile/process.h"

namespace cairn {

// One line of a tree as ms_print drew it.
struct DrawnNode {
  std::uint64_t bytes = 0;
  StringId label = StringId::empty;
  std::size_t line = 0;
  std::size_t indent = 0;  // The columns before its arrow, less those before the root.
  std::size_t bars = 0;    // How many of them are '|'.
  bool is_summary = false;
  bool is_followed_by_bars = false;  // ms_print draws such a line after a leaf.
};

struct ShapedTree {
  WrittenTree tree;
  bool lacks_lines = false;  // It stops short of its bytes, or a line fitted nowhere.
  // Some other node is more than its children. Massif does that where one stack is the start of
  // another.
  bool uneven = false;
  bool ambiguous = false;  // Some line would fit another parent just as well.
};

// Finds each line's parent. The first line is the root. Where spaces were collapsed or stripped,
// the bars and the sizes stand in for the indentation.
ShapedTree shape_tree(const std::vector<DrawnNode>& lines);

}  // namespace cairn
