#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/tree/call_tree.h"
#include "view/text/screen.h"

namespace cairn {

// What the explorer says of the selected row: its types, its source and its largest stack.
class RowDetails {
 public:
  // The profile must outlive it.
  RowDetails(const Profile& profile, const Process& process, const CallTree& tree, NodeId node);

  // For the pane under the tree. It takes at most so many lines.
  void show_brief(std::size_t lines, Screen& screen) const;
  void show_whole(Screen& screen) const;

 private:
  void show_types(Screen& screen) const;
  void show_source(std::uint32_t lines_around, Screen& screen) const;

  const Profile& profile_;
  CodePlace place_;
  std::size_t site_count_ = 0;
  std::string types_;
  std::vector<CodePlace> stack_;  // Innermost first.
  std::vector<CodePlace> folded_stack_;
  std::map<std::uint32_t, std::string> source_;
  bool is_source_edited_ = false;
};

}  // namespace cairn
