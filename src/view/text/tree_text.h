#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "analysis/tree/pruning.h"
#include "view/text/screen.h"

namespace cairn {

// The words and figures of one tree, for `cairn tree` and for the explorer.
class TreeText {
 public:
  // All must outlive it.
  TreeText(const Profile& profile, const Process& process, const TreeSubject& subject,
           const CallTree& tree);

  // "Live at the peak, 900 ms: 8.00 MiB"
  std::string title() const;
  std::string_view direction() const;
  std::string amount(std::int64_t value) const;
  // An amount and its share of the total, in columns.
  std::vector<Span> figures(std::int64_t value) const;
  std::size_t figure_columns() const { return amount_columns_ + kShareColumns + 2; }
  std::vector<Span> label(NodeId node, std::size_t room) const;

 private:
  static constexpr std::size_t kShareColumns = 6;

  std::string moment(std::size_t snapshot) const;

  const Profile& profile_;
  const Process& process_;
  const TreeSubject& subject_;
  const CallTree& tree_;
  std::size_t amount_columns_;
};

void show_tree(const TreeText& text, CallTree& tree, const std::vector<PrunedRow>& rows,
               Screen& screen);

// The name that --measure has for it.
std::string_view name_of(TreeMeasure measure);

void write_tree_json(const Profile& profile, const TreeSubject& subject, CallTree& tree,
                     const std::vector<PrunedRow>& rows,
                     const std::function<void(std::string_view)>& write);

}  // namespace cairn
