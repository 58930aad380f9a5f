#pragma once

#include <string_view>

#include "profile/profile.h"

namespace cairn {

// The JSON of Valgrind's DHAT, and of Rust's dhat crate. It has the heap at its peak and at the
// end.
bool looks_like_dhat(std::string_view content);
Profile read_dhat(std::string_view content);

}  // namespace cairn
