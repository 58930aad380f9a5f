#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "profile/profile.h"

namespace cairn {

// What the two readers share. Each fills one process with snapshots and their written trees, and
// then calls finish_import and derive_sites.

Profile start_import();

// Throws if the time is too large to hold.
Moment moment_at(TimeUnit unit, std::uint64_t time);

// Throws if a node is past the limit of depth.
void check_tree_depth(std::size_t depth, std::size_t line);

// Counts faults of one kind, so that a thousand of them make one warning.
class Tally {
 public:
  void add(std::uint64_t place) {
    if (count_++ == 0) first_ = place;
  }
  explicit operator bool() const { return count_ > 0; }
  // "line 7", or "line 7 and 3 more".
  std::string places(std::string_view noun) const;

 private:
  std::uint64_t count_ = 0;
  std::uint64_t first_ = 0;
};

// Adds a warning, and marks the profile as incomplete.
void report_missing(Profile& profile, std::string warning);
// The same for a tally, unless it is empty.
void report_missing(Profile& profile, const Tally& tally, std::string_view noun,
                    std::string_view fault);

// A warning alone, unless the tally is empty.
void report_doubt(Profile& profile, const Tally& tally, std::string_view noun,
                  std::string_view doubt);

// Derives the command, and what the roots of the trees say about the profile.
void finish_import(Profile& profile);

}  // namespace cairn
