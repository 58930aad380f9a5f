#pragma once

#include <cstdint>
#include <optional>

#include "profile/profile.h"

// A profile has the exact peak of the whole heap, but a part of the heap only at its snapshots.
namespace cairn {

enum class SiteFate : std::uint8_t {
  dropped,
  kept,
  kept_in_doubt,  // Massif left out the frames that a filter would have tested.
};

// Bounds on the most that the kept sites ever held together, from the process before filtering.
// None if that is exactly what they hold in one of its snapshots.
std::optional<Bounds> bound_filtered_peak(const Profile& profile, const Process& process,
                                          const Table<SiteId, SiteFate>& fates);

// One of the site's blocks was at least this large, so the site once held that much.
std::uint64_t mean_block_bytes(const Site& site);

// Adds a warning if a process has peak_bounds.
void warn_of_approximate_peak(Profile& profile);

}  // namespace cairn
