#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/diff/diff.h"

namespace cairn {

// How far a peak may rise over its baseline.
struct Growth {
  double percent = 0;
  std::uint64_t bytes = 0;
};

// One limit, applied to the process that is nearest to it or furthest over it.
struct Judgement {
  enum class Limit : std::uint8_t { peak, leaked, allocations, growth };
  Limit limit = Limit::peak;
  std::size_t process = 0;
  std::uint64_t measured = 0;
  std::uint64_t allowed = 0;
  std::uint64_t baseline_bytes = 0;    // For growth.
  std::uint64_t suppressed_bytes = 0;  // For leaks.
  Diff causes;                         // Only if it is over.

  bool is_over() const { return measured > allowed; }
};

// Each of these throws if the profile does not record what it judges.

Judgement judge_peak(const Profile& profile, std::span<const std::size_t> processes,
                     std::uint64_t allowed_bytes);

Judgement judge_allocations(const Profile& profile, std::span<const std::size_t> processes,
                            std::uint64_t allowed);

// A block is suppressed if any function of its stack matches a name or a pattern. Those that
// suppress nothing get a warning in the profile.
Judgement judge_leaks(Profile& profile, std::span<const std::size_t> processes,
                      std::uint64_t allowed_bytes, const std::vector<std::string>& suppressions);

Judgement judge_growth(const Profile& profile, std::size_t process, const Profile& baseline,
                       std::size_t baseline_process, const Growth& allowed);

}  // namespace cairn
