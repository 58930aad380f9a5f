#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>

namespace cairn {

// When a file was last written; 0 if it is not there.
inline std::uint64_t written_unix_microseconds(const std::filesystem::path& file) {
  struct stat status {};
  if (::stat(file.c_str(), &status) != 0 || status.st_mtim.tv_sec < 0) return 0;
  return static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000 +
         static_cast<std::uint64_t>(status.st_mtim.tv_nsec) / 1000;
}

}  // namespace cairn
