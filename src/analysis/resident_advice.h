#pragma once

#include <string>

#include "analysis/scans.h"

namespace cairn {

// The sum of its arenas.
Arena all_arenas_of(const Scan& scan);

// What a line keeps resident besides its own blocks.
inline std::uint64_t wasted_bytes_of(const ScannedSite& line) {
  return line.pinned_bytes - std::min(line.pinned_bytes, line.resident_bytes);
}

struct ResidentAdvice {
  enum class Kind : std::uint8_t { none, trim, fewer_arenas, pool };
  Kind kind = Kind::none;
  std::string text;  // One sentence, which is not yet printable.
};

// The one step that would give back the most. The lines have their types together.
ResidentAdvice advise_on_resident(const Profile& profile, const Scan& scan,
                                  const std::vector<ScannedLine>& lines);

}  // namespace cairn
