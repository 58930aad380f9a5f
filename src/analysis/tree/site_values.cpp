#include "analysis/tree/site_values.h"

#include "analysis/range.h"
#include "base/error.h"

namespace cairn {
namespace {

std::int64_t value_in(const Amount& amount, TreeMeasure measure) {
  return static_cast<std::int64_t>(is_in_bytes(measure) ? amount.bytes : amount.blocks);
}

SiteValues live_values(const Process& process, std::size_t snapshot, TreeMeasure measure) {
  SiteValues values(process.sites.size());
  for (std::size_t index = 0; index <= snapshot; ++index) {
    for (const auto& [site, live] : process.timeline[index].changes) {
      values[site] = value_in(live, measure);
    }
  }
  return values;
}

// A profile's sums fit in 64 bits, but need not leave room for a sign.
SiteValues checked(SiteValues values) {
  std::uint64_t sum = 0;
  for (const std::int64_t value : values) sum += static_cast<std::uint64_t>(value);
  if (sum >> 61 != 0) throw Error("this profile's amounts are too large to add up in a tree");
  return values;
}

}  // namespace

bool has_measure(const Profile& profile, TreeMeasure measure) {
  return measure == TreeMeasure::live_bytes ||
         profile.has(is_live(measure) ? Measure::live_blocks : Measure::allocations);
}

SiteValues values_of_sites(const Profile& profile, const Process& process,
                           const TreeSubject& subject) {
  if (!is_live(subject.measure)) {
    SiteValues values;
    values.reserve(process.sites.size());
    for (const Site& site : process.sites) values.add(value_in(site.allocated, subject.measure));
    return checked(std::move(values));
  }
  SiteValues values = checked(live_values(process, subject.snapshot, subject.measure));
  if (subject.since) {
    const SiteValues before = checked(live_values(process, *subject.since, subject.measure));
    for (const SiteId site : values.ids()) values[site] -= before[site];
    // Massif's threshold can hide a stack at one end.
    if (process.written_header) {
      const auto changes =
          changes_over(profile, process, {.index = subject.snapshot, .since = subject.since});
      for (const SiteId site : values.ids()) values[site] = changes[site].bytes;
    }
  }
  if (subject.leaves_out_runtime) {
    for (const SiteId site : values.ids()) {
      if (process.sites[site].kept_by_runtime) values[site] = 0;
    }
  }
  return values;
}

}  // namespace cairn
