#pragma once

// How far the estimates of a sampled profile may be from the truth. Each is 0 for an exact profile.

#include <cstdint>
#include <optional>

#include "profile/profile.h"

namespace cairn {

// In standard deviations. What reports show holds in over 95% of runs; a check needs more.
enum class Confidence : std::uint8_t { shown = 2, sure = 4 };

// How often a process allocated as much as its peak. Each time gave a new estimate of the heap, and
// the peak is the highest of them all, so it and its holders have a wider error.
struct Turnover {
  double times = 1;
  std::uint64_t peak_bytes = 0;
};

// For the moment at which the heap had so many bytes. There is none unless that is the peak.
Turnover turnover_at(const Process& process, std::uint64_t heap_bytes);

// For any sum of bytes, live or allocated.
std::uint64_t error_of_bytes(const Profile& profile, std::uint64_t bytes,
                             const Turnover& turnover = {},
                             Confidence confidence = Confidence::shown);

std::uint64_t error_of_peak(const Profile& profile, const Process& process,
                            Confidence confidence = Confidence::shown);

// For a number of blocks, none of which is smaller than `least_bytes`.
std::uint64_t error_of_blocks(const Profile& profile, std::uint64_t blocks,
                              std::uint64_t least_bytes, Confidence confidence = Confidence::shown);

// For the allocations of a whole process.
std::uint64_t error_of_allocations(const Profile& profile, const Process& process,
                                   Confidence confidence = Confidence::shown);

// A snapshot that may be the true peak, though the heap fell well below both in between.
std::optional<std::size_t> rival_peak_of(const Profile& profile, const Process& process);

}  // namespace cairn
