#pragma once

#include <string_view>

#include "profile/profile.h"

namespace cairn {

// Whether this is a .cairn file, or the start of one.
bool looks_like_cairn(std::string_view content);

// Throws an Error that names the cause unless the file is whole and its profile consistent.
Profile read_cairn(std::string_view content);

// The same for the message within, where a fuzzer need not get past the checksum.
Profile read_cairn_message(std::string_view message);

}  // namespace cairn
