#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "analysis/code_place.h"

namespace cairn {

// Whether a path exists, but is not a regular file of a compiled language, by its own name and by
// the name that its links lead to. A profile may be a stranger's, and can name any file.
bool is_other_than_source(const std::filesystem::path& file);

// Whether the code at a place cannot have come from a source file that was written then. The time
// of the profile's own file, if known, serves for a profile that has no times. All are microseconds
// since 1970.
bool is_after_build(std::uint64_t source_written, const Profile& profile, const CodePlace& place,
                    std::uint64_t profile_written = 0);

// The printable text of these lines and of a few around each. Empty if the file cannot be read, or
// is no source file.
std::map<std::uint32_t, std::string> read_lines_around(const std::filesystem::path& file,
                                                       std::vector<std::uint32_t> lines);

}  // namespace cairn
