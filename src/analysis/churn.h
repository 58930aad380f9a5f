#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/blame.h"
#include "analysis/block_statistics.h"

namespace cairn {

// What would spare a site most of its allocations.
struct ChurnAdvice {
  enum class Kind : std::uint8_t {
    none,
    reserve,             // Its blocks are replaced by larger ones.
    constant_temporary,  // They have one size, and few are live at once.
    freed_at_once,       // Each is freed before its thread allocates again.
  };
  Kind kind = Kind::none;
  std::uint64_t bytes = 0;  // Of the block that would do for them all. 0 if it is not known.
  std::uint64_t element_bytes = 0;  // Unless 0, the blocks are arrays of elements of this size.
  Estimate saved;                   // Allocations.
};

// All that one line allocated.
struct ChurnSite {
  CodePlace place;
  // These are of its stack with the most allocations.
  StackId busiest_stack = StackId::empty;
  StringId type = StringId::empty;
  std::optional<CodePlace> via;
  std::optional<CodePlace> caller;

  Amount allocated;
  std::uint64_t freed_blocks = 0;
  std::uint64_t short_lived_blocks = 0;
  std::uint64_t most_live_blocks = 0;  // In any snapshot.
  std::size_t samples = 0;
  Distribution sizes;
  Distribution lifetimes;
  ChurnAdvice advice;

  // If every block is known to have had the same.
  std::optional<std::uint64_t> constant_size() const;
};

struct Churn {
  std::vector<ChurnSite> busiest;  // The most allocations first.
  std::uint64_t allocations = 0;   // Of the whole process.
  std::size_t other_places = 0;
  std::uint64_t other_allocations = 0;
};

Churn find_churn(const Profile& profile, const Blame& blame, const Process& process,
                 std::size_t limit);

}  // namespace cairn
