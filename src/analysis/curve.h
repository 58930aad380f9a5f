#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "profile/profile.h"

namespace cairn {

// In microseconds, bytes or instructions.
std::uint64_t ticks_of(const Moment& moment, TimeUnit unit);

struct CurvePoint {
  std::uint64_t ticks = 0;
  std::uint64_t bytes = 0;

  bool operator==(const CurvePoint&) const = default;
};

// Requested bytes over time, in order. Each point holds until the next.
using Curve = std::vector<CurvePoint>;

Curve heap_curve(const Process& process, TimeUnit unit);

// The sum over all processes, in microseconds since the first began. A process holds nothing
// after its last snapshot.
Curve combined_heap_curve(const Profile& profile);

// The first of the highest points.
CurvePoint highest_point(const Curve& curve);

// The most that the curve reaches in each of so many equal spans of time.
std::vector<std::uint64_t> maxima(const Curve& curve, std::size_t spans);

}  // namespace cairn
