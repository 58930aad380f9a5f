#pragma once

#include <cstdint>
#include <vector>

#include "profile/process.h"

namespace cairn {

// Follows the nodes of a written tree in their order, and knows how deep the next one is.
class TreeWalk {
 public:
  // 0 before the root, and again after the last node.
  std::size_t depth() const { return children_left_.size(); }

  void pass(const WrittenNode& node) {
    if (!children_left_.empty()) --children_left_.back();
    children_left_.push_back(node.children);
    while (!children_left_.empty() && children_left_.back() == 0) children_left_.pop_back();
  }

 private:
  std::vector<std::uint32_t> children_left_;  // Of each ancestor of the next node.
};

}  // namespace cairn
