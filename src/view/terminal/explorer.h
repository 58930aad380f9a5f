#pragma once

#include <optional>
#include <string>

#include "view/terminal/key.h"
#include "view/terminal/outline.h"
#include "view/terminal/row_details.h"
#include "view/text/tree_text.h"

namespace cairn {

// The full-screen call tree: what each key does, and what the screen then shows.
class Explorer {
 public:
  enum class Outcome : std::uint8_t {
    stay,
    back,  // Escape, with nothing left to undo.
    quit,
  };

  // The profile and the stacks must outlive it. `starts` is as for a CallTree.
  Explorer(const Profile& profile, const Process& process, const FoldedStacks& stacks,
           const TreeSubject& subject, TreeDirection direction,
           Table<PlaceId, std::uint8_t> starts = {});
  // Carries on from an explorer of an earlier profile of a running program.
  Explorer(const Profile& profile, const Process& process, const FoldedStacks& stacks,
           const Explorer& earlier);
  Explorer(const Explorer&) = delete;
  Explorer& operator=(const Explorer&) = delete;

  Outcome press(Key key);
  Screen render(std::size_t width, std::size_t height);

  // Whether it shows the present, so that a newer profile can take this one's place.
  bool is_at_end() const;

 private:
  enum class Page : std::uint8_t { tree, search, details, help };

  Outcome press_on_tree(Key key);
  void press_letter(char letter);
  void press_on_search(Key key);
  void scroll_page(Key key);

  void search_for(const std::string& text);
  void restart(TreeDirection direction);
  void revalue();
  void next_measure();
  void step_moment(int step);
  void go_to(std::size_t snapshot, bool is_exit);
  std::string name_for_path(NodeId node) const;
  const RowDetails& details();

  void show_heading(const TreeText& text, Screen& screen) const;
  void show_rows(const TreeText& text, std::size_t lines, Screen& screen);
  void show_tree_page(std::size_t height, Screen& screen);
  void show_text_page(std::size_t height, Screen& screen);
  void show_status(Screen& screen) const;

  const Profile& profile_;
  const Process& process_;
  TreeSubject subject_;
  CallTree tree_;
  Outline outline_{tree_};
  Table<PlaceId, std::uint8_t> usual_starts_;
  Table<PlaceId, std::uint8_t> found_;  // By the search, if there is one.
  std::string search_;
  std::string typed_;
  std::string message_;  // Until the next key.
  Page page_ = Page::tree;
  std::size_t first_row_ = 0;
  std::size_t first_page_line_ = 0;
  std::size_t rows_per_page_ = 1;
  std::optional<RowDetails> details_;
  NodeId details_node_ = NodeId::root;
};

}  // namespace cairn
