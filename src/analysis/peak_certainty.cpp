#include "analysis/peak_certainty.h"

#include <algorithm>

#include "analysis/totals.h"

namespace cairn {

PeakCertainty peak_certainty_of(const Profile& profile, const Process& process) {
  const std::uint64_t recorded = peak_bytes_of(process);
  if (is_single_moment(profile, process)) {
    return {.least_bytes = recorded,
            .reason = "the peak is only what was live when the profile was written",
            .remedy = "record with cairn run",
            .title = "Live heap"};
  }
  if (!profile.traits().is_garbage_collected) return {recorded, recorded};
  if (profile.sample_interval_bytes != 0) {
    return {.reason =
                "the peak is an estimate of the most that the JVM's own collections left, which "
                "can include dead objects and miss short-lived ones",
            .remedy = "record without --sample"};
  }
  const JavaPeak& peak = process.java_peak;
  const std::uint64_t least = std::min(peak.least_bytes, recorded);
  const std::uint64_t most = std::max(peak.most_bytes, recorded);
  constexpr std::string_view kOwnCollections =
      "the peak is the most that the JVM's own collections left, which can include dead objects "
      "and miss short-lived ones";
  switch (peak.method) {
    case JavaPeak::Method::forced_collections: return {recorded, recorded};
    case JavaPeak::Method::own_collections:
      return {least, most, kOwnCollections, "record without --no-forced-gc"};
    case JavaPeak::Method::refused_collections:
      return {least, most, "the peak is uncertain, as the JVM did not collect when cairn asked",
              "record with another collector, such as -XX:+UseG1GC"};
    case JavaPeak::Method::unknown: break;
  }
  return {.reason = kOwnCollections, .remedy = "record again with cairn run --jvm"};
}

}  // namespace cairn
