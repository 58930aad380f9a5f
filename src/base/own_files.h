#pragma once

#include <filesystem>
#include <string_view>

namespace cairn {

// A library that is loaded into programs. It is found from the command, so both can be moved.
inline std::filesystem::path guest_library(std::string_view file_name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/cairn" /
         file_name;
}

}  // namespace cairn
