#pragma once

#include <string_view>

#include "profile/profile.h"

namespace cairn {

bool looks_like_hprof(std::string_view content);

// A java.hprof.txt, or any part of one that has rows of the SITES table. Each table is a snapshot.
Profile read_hprof(std::string_view content);

}  // namespace cairn
