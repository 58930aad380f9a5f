#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/diff/diff.h"

namespace cairn {

enum class Budgeted : std::uint8_t { peak, leaked, allocations, lost };

// How far a figure may rise over its baseline.
struct Growth {
  double percent = 0;
  std::uint64_t amount = 0;  // Bytes, or allocations.
};

// What a process measures.
struct Measurement {
  Bounds bounds;      // `most` is UINT64_MAX if nothing limits it.
  std::string doubt;  // If the bounds differ: why, and what to do about it.
};

// One limit, applied to the process that does worst under it.
struct LimitResult {
  enum class Result : std::uint8_t { within, unproven, over };

  Budgeted figure = Budgeted::peak;
  std::size_t process = 0;
  Measurement measurement;
  std::optional<Measurement> baseline;  // For growth.
  bool is_new_process = false;          // The baseline has none like it, and so counts as 0.
  Result result = Result::within;
  // What proves the result. If it is over, the process's lower bound and the baseline's upper
  // bound; otherwise, the reverse.
  std::uint64_t measured = 0;
  std::uint64_t baseline_measured = 0;
  std::uint64_t allowed = 0;
  std::uint64_t suppressed_bytes = 0;  // For leaks.
  Diff causes;                         // Only if it is over.

  bool is_over() const { return result == Result::over; }
};

// The processes of one run that a budget is about, the main one first.
struct CheckedRun {
  const Profile& profile;
  std::span<const std::size_t> processes;
};

// Each of these throws if a profile does not record what it judges.

LimitResult check_limit(const CheckedRun& run, Budgeted figure, std::uint64_t allowed);

// A block is suppressed if any function of its stack matches a name or a pattern. Those that
// suppress nothing get a warning in the profile.
LimitResult check_leaks(Profile& profile, std::span<const std::size_t> processes,
                        std::uint64_t allowed_bytes, const std::vector<std::string>& suppressions);

// The same for what a scan found lost, directly or not. What is lost through a suppressed block is
// suppressed too.
LimitResult check_lost(Profile& profile, std::span<const std::size_t> processes,
                       std::uint64_t allowed_bytes, const std::vector<std::string>& suppressions);

// Compares each process with its counterpart in the baseline.
LimitResult check_growth(const CheckedRun& run, const CheckedRun& baseline, Budgeted figure,
                         const Growth& allowed);

// Throws what the others would, so that the caller can say which file is at fault.
void require_figure(const CheckedRun& run, Budgeted figure);

}  // namespace cairn
