#pragma once

#include <vector>

#include "analysis/diff/rows.h"

namespace cairn {

// How many callers up from a line a diff looks for the level at which its stacks part.
inline constexpr std::size_t kCallerLevels = 4;

// See Change::callers.
std::vector<CallerShare> split_by_caller(const Sides& sides, const DiffRow& row,
                                         const NewNames& new_names);

}  // namespace cairn
