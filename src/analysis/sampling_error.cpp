#include "analysis/sampling_error.h"

#include <algorithm>
#include <cmath>

#include "analysis/totals.h"
#include "profile/breakdown.h"

namespace cairn {
namespace {

// For a sum whose variance is at most its true value times `weight`, which is what one sample adds
// to it. This is the wider half of the score interval, and so is not 0 where no sample was taken.
std::uint64_t error_of(double sum, double weight, double deviations) {
  const double shift = deviations * deviations * weight / 2;
  return static_cast<std::uint64_t>(std::min(shift + std::sqrt(shift * (2 * sum + shift)), 0x1p62));
}

}  // namespace

Turnover turnover_at(const Process& process, std::uint64_t heap_bytes) {
  if (heap_bytes == 0 || heap_bytes < peak_bytes_of(process)) return {};
  // Massif's files have no allocations, but their clock may count the bytes allocated and freed.
  double allocated = 0;
  for (const Site& site : process.sites) allocated += static_cast<double>(site.allocated.bytes);
  if (!process.timeline.empty()) {
    allocated = std::max(allocated, static_cast<double>(process.timeline.back().time.bytes) / 2);
  }
  return {std::max(allocated / static_cast<double>(heap_bytes), 1.0), heap_bytes};
}

std::uint64_t error_of_bytes(const Profile& profile, std::uint64_t bytes, const Turnover& turnover,
                             Confidence confidence) {
  // The highest of N normal values lies near sqrt(2 ln N) deviations. An estimate also wavers while
  // its blocks are being replaced, which 3 ln N allows for. A holder has its share of that excess.
  const auto sum = static_cast<double>(bytes);
  const double share =
      bytes >= turnover.peak_bytes ? 1 : sum / static_cast<double>(turnover.peak_bytes);
  const double deviations =
      std::hypot(static_cast<double>(confidence), std::sqrt(3 * share * std::log(turnover.times)));
  return error_of(sum, static_cast<double>(profile.sample_interval_bytes), deviations);
}

std::uint64_t error_of_peak(const Profile& profile, const Process& process, Confidence confidence) {
  const std::uint64_t peak = peak_bytes_of(process);
  return error_of_bytes(profile, peak, turnover_at(process, peak), confidence);
}

std::uint64_t error_of_blocks(const Profile& profile, std::uint64_t blocks,
                              std::uint64_t least_bytes, Confidence confidence) {
  // A sample stands for the most blocks if they are small: the recorder takes none for under 32
  // bytes, and a JVM has no object of under 16.
  const std::uint64_t smallest =
      std::max<std::uint64_t>(least_bytes, profile.traits().is_garbage_collected ? 16 : 32);
  return error_of(
      static_cast<double>(blocks),
      static_cast<double>(profile.sample_interval_bytes) / static_cast<double>(smallest),
      static_cast<double>(confidence));
}

std::uint64_t error_of_allocations(const Profile& profile, const Process& process,
                                   Confidence confidence) {
  std::uint64_t blocks = 0;
  for (const Site& site : process.sites) blocks += site.allocated.blocks;
  return error_of_blocks(profile, blocks, 0, confidence);
}

std::optional<std::size_t> rival_peak_of(const Profile& profile, const Process& process) {
  const std::optional<std::size_t> peak = largest_snapshot(process);
  if (!peak || profile.sample_interval_bytes == 0) return std::nullopt;
  const auto bytes_at = [&](std::size_t index) { return process.timeline[index].heap_bytes; };
  const std::uint64_t error = error_of_bytes(profile, bytes_at(*peak));
  std::optional<std::size_t> rival;
  // Going down, the index wraps around past 0.
  for (const std::size_t step : {std::size_t{1}, SIZE_MAX}) {
    bool has_fallen = false;
    for (std::size_t index = *peak; index < process.timeline.size(); index += step) {
      const std::uint64_t below = bytes_at(*peak) - bytes_at(index);
      has_fallen = has_fallen || below > error;
      if (has_fallen && below <= error && (!rival || bytes_at(index) > bytes_at(*rival)))
        rival = index;
    }
  }
  return rival;
}

}  // namespace cairn
