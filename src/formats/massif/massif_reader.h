#pragma once

#include <string_view>

#include "profile/profile.h"

namespace cairn {

bool looks_like_massif(std::string_view content);

// Reads a massif.out. What is damaged or missing becomes a warning; throws if no snapshot is left.
Profile read_massif(std::string_view content);

// The same without frames, sites and breakdowns, which cost more than the reading itself. The
// written trees are enough to print it.
Profile read_massif_as_written(std::string_view content);

}  // namespace cairn
