#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "analysis/owner_tree.h"
#include "view/text/diff/change_words.h"
#include "view/text/screen.h"

namespace cairn {

struct DiffReport {
  Diff diff;
  Subject subject = Subject::heap_blocks;
  std::string old_at = "peak";  // As --at was given.
  std::string new_at = "peak";
  bool estimated = false;
  bool complete = true;
  std::vector<std::string> warnings;
  std::optional<std::vector<OwnerChange>> owners;  // If both sides have a scan of that moment.
};

// Aligned columns, with the notes of a row under it.
void show_changes(const std::vector<ChangeWords>& rows, Screen& screen);

// The text has no place for the warnings; the other two include them.
void show_diff(const DiffReport& report, std::size_t limit, Screen& screen);
std::string render_diff_markdown(const DiffReport& report, std::size_t limit);
std::string render_diff_json(const DiffReport& report);

}  // namespace cairn
