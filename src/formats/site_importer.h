#pragma once

#include <tsl/robin_map.h>

#include <span>
#include <vector>

#include "profile/breakdown.h"
#include "profile/stack_interner.h"

namespace cairn {

// Makes a profile's one process from a list of stacks, each with what it allocated and what it held
// at a few moments. Stacks that are alike become one site. It throws past the limits on input.
class SiteImporter {
 public:
  // The profile must outlive it.
  SiteImporter(Profile& profile, std::span<const Moment> moments);

  // `held` has an amount for each moment.
  void add(std::span<const FrameId> innermost_first, StringId type, const Amount& allocated,
           std::span<const Amount> held);
  // The first moment is the peak.
  void finish();

 private:
  struct KeyHash {
    std::size_t operator()(std::uint64_t key) const { return (key >> 32) + key * 0x9e3779b1; }
  };

  Profile& profile_;
  Process& process_;
  StackInterner stacks_;
  tsl::robin_map<std::uint64_t, SiteId, KeyHash> sites_;
  std::vector<Breakdown> held_;
  std::uint64_t frames_ = 0;
};

// The most entries of all kinds, such as samples and functions, that such a file may have.
inline constexpr std::size_t kMostImportedEntries = 10'000'000;
// Throws if a count is past that.
void check_entry_count(std::size_t entries);

}  // namespace cairn
