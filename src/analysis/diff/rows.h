#pragma once

#include <array>
#include <vector>

#include "analysis/diff/grouping.h"

namespace cairn {

// The sites of each side that one row of a diff compares.
struct DiffRow {
  std::array<std::vector<SiteId>, 2> sites;  // The largest first.
  std::array<Amount, 2> amounts;
  std::vector<CallerShare> callers;
  bool is_unlisted = false;
  NameKey identity = 0;  // The same whichever side is the old one.
};

// A row for each group and type, changed or not.
std::vector<DiffRow> split_into_rows(const Sides& sides, const Groups& groups);

// The new name of each function that has another.
using NewNames = tsl::robin_map<NameKey, NameKey>;
NewNames find_new_names(const Sides& sides, const std::vector<DiffRow>& rows);

// See Diff::successors.
Table<SiteId, std::optional<SiteId>> find_successors(const Sides& sides,
                                                     const std::vector<DiffRow>& rows,
                                                     const NewNames& new_names);

}  // namespace cairn
