#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace cairn {

// Whether a path exists, but is not a regular file of a compiled language, by its own name and by
// the name that its links lead to. A profile may be a stranger's, and can name any file.
bool is_other_than_source(const std::filesystem::path& file);

// The printable text of these lines and of a few around each. Empty if the file cannot be read, or
// is no source file.
std::map<std::uint32_t, std::string> read_lines_around(const std::filesystem::path& file,
                                                       std::vector<std::uint32_t> lines);

}  // namespace cairn
