#pragma once

#include <cstddef>

#include "analysis/holders.h"
#include "text/screen.h"

namespace cairn {

// As many holders as fit in so many lines, and a row for the rest.
void show_holders(const Profile& profile, const Holders& holders, std::uint64_t heap_bytes,
                  std::size_t lines, Screen& screen);

}  // namespace cairn
