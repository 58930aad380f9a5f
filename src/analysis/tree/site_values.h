#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "profile/breakdown.h"
#include "profile/profile.h"

namespace cairn {

// What a call tree adds up.
enum class TreeMeasure : std::uint8_t { live_bytes, live_blocks, allocated_bytes, allocations };

inline bool is_live(TreeMeasure measure) { return measure <= TreeMeasure::live_blocks; }
inline bool is_in_bytes(TreeMeasure measure) {
  return measure == TreeMeasure::live_bytes || measure == TreeMeasure::allocated_bytes;
}

bool has_measure(const Profile& profile, TreeMeasure measure);

// A measure, and for a live one its moment or its range. Both index the timeline.
struct TreeSubject {
  TreeMeasure measure = TreeMeasure::live_bytes;
  std::size_t snapshot = 0;
  std::optional<std::size_t> since;  // Values are then what was gained since that snapshot.
  bool leaves_out_runtime = false;   // As reports do at the exit.
};

// Below zero for a site that has lost memory over a range.
using SiteValues = Table<SiteId, std::int64_t>;

// Throws if their sum could overflow.
SiteValues values_of_sites(const Profile& profile, const Process& process,
                           const TreeSubject& subject);

}  // namespace cairn
