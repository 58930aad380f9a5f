#pragma once

#include <string_view>

#include "profile/profile.h"

namespace cairn {

bool looks_like_ms_print(std::string_view content);

// Reads ms_print's report, also as pasted from a web page. What is missing or ambiguous becomes a
// warning; throws if no snapshot is left.
Profile read_ms_print(std::string_view content);

}  // namespace cairn
