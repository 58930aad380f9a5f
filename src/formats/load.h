#pragma once

#include <string>
#include <string_view>

#include "profile/profile.h"

namespace cairn {

// Reads a profile of any format, known by its content, also through gzip or zstd. "-" is stdin.
// Throws an Error that names the file and the cause.
Profile load_profile(const std::string& path);

// The same for bytes in memory. The Error gives only the cause.
Profile parse_profile(std::string_view content);

// A file's bytes as they are; "-" is stdin. The Error gives only the cause.
std::string read_path(const std::string& path);

}  // namespace cairn
