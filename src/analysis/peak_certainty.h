#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "profile/profile.h"

namespace cairn {

// How far a process's recorded peak can be trusted. A native heap's is exact. A JVM's is known only
// at garbage collections, and is vouched for only if cairn forced them.
struct PeakCertainty {
  // The true peak lies within these. If it is vouched for, both are the recorded peak. After a
  // filter has dropped sites from a peak that is not, only `most_bytes` still holds.
  std::uint64_t least_bytes = 0;
  std::optional<std::uint64_t> most_bytes;
  // Clauses without a capital or a full stop. Both are empty if the peak is vouched for.
  std::string_view reason;  // What the recorded figure is instead. It begins "the peak".
  std::string_view remedy;
  std::string_view title = "Most after GC";  // Of the figure, if it is not vouched for.

  bool is_vouched_for() const { return reason.empty(); }
  // If neither holds, a limit can be neither passed nor failed.
  bool is_surely_over(std::uint64_t limit_bytes) const { return least_bytes > limit_bytes; }
  bool is_surely_within(std::uint64_t limit_bytes) const {
    return most_bytes && *most_bytes <= limit_bytes;
  }
};

PeakCertainty peak_certainty_of(const Profile& profile, const Process& process);

}  // namespace cairn
