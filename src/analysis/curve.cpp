#include "analysis/curve.h"

#include <algorithm>

namespace cairn {

std::uint64_t ticks_of(const Moment& moment, TimeUnit unit) {
  if (unit == TimeUnit::milliseconds) return moment.microseconds;
  return unit == TimeUnit::bytes ? moment.bytes : moment.instructions;
}

Curve heap_curve(const Process& process, TimeUnit unit) {
  Curve curve;
  for (const Snapshot& snapshot : process.timeline) {
    curve.push_back({ticks_of(snapshot.time, unit), snapshot.heap_bytes});
  }
  return curve;
}

Curve combined_heap_curve(const Profile& profile) {
  // First the steps, up or down, in wrapping arithmetic; then their running sum.
  Curve curve;
  for (const Process& process : profile.processes) {
    std::uint64_t held = 0;
    for (const Snapshot& snapshot : process.timeline) {
      curve.push_back(
          {process.start_microseconds + snapshot.time.microseconds, snapshot.heap_bytes - held});
      held = snapshot.heap_bytes;
    }
    if (held != 0) curve.push_back({curve.back().ticks, 0 - held});
  }
  std::stable_sort(curve.begin(), curve.end(), [](const CurvePoint& left, const CurvePoint& right) {
    return left.ticks < right.ticks;
  });
  std::uint64_t sum = 0;
  for (CurvePoint& point : curve) point.bytes = sum += point.bytes;
  return curve;
}

CurvePoint highest_point(const Curve& curve) {
  CurvePoint highest;
  for (const CurvePoint& point : curve) {
    if (point.bytes > highest.bytes) highest = point;
  }
  return highest;
}

std::vector<std::uint64_t> maxima(const Curve& curve, std::size_t spans) {
  std::vector<std::uint64_t> result(spans);
  if (curve.empty()) return result;
  const double span_ticks = static_cast<double>(curve.back().ticks) / static_cast<double>(spans);
  auto next = curve.begin();
  std::uint64_t held = 0;
  for (std::size_t span = 0; span < spans; ++span) {
    const double end = span_ticks * static_cast<double>(span + 1);
    result[span] = held;
    for (; next != curve.end() && (span + 1 == spans || static_cast<double>(next->ticks) < end);
         ++next) {
      held = next->bytes;
      result[span] = std::max(result[span], held);
    }
  }
  return result;
}

}  // namespace cairn
