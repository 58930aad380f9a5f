#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <vector>

#include "analysis/diff/call_chains.h"

namespace cairn {

// A line of source that allocates, with all that could identify it in another build.
struct SourceLine {
  NameKey file = 0;
  std::uint64_t line = 0;
  NameKey function = 0;
  // Unless 0, this is what both sides call a part of a line that has moved to a line of its own.
  NameKey part = 0;
  NameKey unqualified = 0;

  // Those that have most of its bytes.
  NameKey type = 0;
  NameKey callee = 0;
  NameKey caller = 0;

  // Allocated in the whole run. If a side has no counts: no blocks, and the live bytes.
  std::uint64_t blocks = 0;
  std::uint64_t bytes = 0;
  std::uint64_t largest_site_bytes = 0;
  std::uint64_t measure = 0;  // What the diff compares.

  // In lines: from the first that allocates in its function, and to its neighbours in the file.
  std::uint64_t offset = 0;
  std::uint64_t gap_before = 0;
  std::uint64_t gap_after = 0;

  // The other build has none of this name.
  bool type_is_lost = false;
  bool file_is_lost = false;
  bool function_is_lost = false;
  bool caller_is_lost = false;

  // What stays the same when only the sizes of its blocks change, as far as that is known.
  std::uint64_t activity() const { return blocks != 0 ? blocks : bytes; }

  std::strong_ordering operator<=>(const SourceLine&) const = default;
};

// Smaller amounts are too often equal by chance.
inline constexpr std::uint64_t kLeastTellingBytes = 1024;

inline constexpr std::uint32_t kNoLine = std::numeric_limits<std::uint32_t>::max();

// For each line of a side, the index of its partner on the other, or kNoLine.
struct LinePairs {
  std::vector<std::uint32_t> of_first;
  std::vector<std::uint32_t> of_second;
};

// Both sides must be sorted. The pairs do not depend on which is first.
LinePairs pair_lines(const std::vector<SourceLine>& first, const std::vector<SourceLine>& second);

}  // namespace cairn
