#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace cairn {

// The printable text of these lines and of a few around each. Empty if the file cannot be read.
std::map<std::uint32_t, std::string> read_lines_around(const std::filesystem::path& file,
                                                       std::vector<std::uint32_t> lines);

}  // namespace cairn
