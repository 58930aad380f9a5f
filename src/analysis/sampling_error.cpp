#include "analysis/sampling_error.h"

#include <algorithm>
#include <cmath>

#include "profile/breakdown.h"

namespace cairn {
namespace {

// For a sum whose variance is at most its true value times `weight`, which is what one sample adds
// to it. This is the wider half of the score interval, and so is not 0 where no sample was taken.
std::uint64_t error_of(double sum, double weight, Confidence confidence) {
  const auto deviations = static_cast<double>(confidence);
  const double shift = deviations * deviations * weight / 2;
  return static_cast<std::uint64_t>(std::min(shift + std::sqrt(shift * (2 * sum + shift)), 0x1p62));
}

}  // namespace

std::uint64_t error_of_bytes(const Profile& profile, std::uint64_t bytes, Confidence confidence) {
  return error_of(static_cast<double>(bytes), static_cast<double>(profile.sample_interval_bytes),
                  confidence);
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
      confidence);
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
