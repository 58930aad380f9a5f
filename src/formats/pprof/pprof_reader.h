#pragma once

#include <string_view>

#include "profile/profile.h"

namespace cairn {

// A heap profile in pprof's profile.proto, uncompressed. It has the heap at one moment.
bool looks_like_pprof(std::string_view content);
Profile read_pprof(std::string_view content);

}  // namespace cairn
