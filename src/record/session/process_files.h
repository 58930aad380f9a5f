#pragma once

#include <cstdint>
#include <filesystem>

#include "record/symbols/name_options.h"

namespace cairn {

// Whether a process sees the same files as cairn does. `process` is its folder in /proc.
bool shares_root_with(const std::filesystem::path& process);

// A path from the process's maps, as the process itself would name it.
std::filesystem::path path_inside(const std::filesystem::path& process,
                                  const std::filesystem::path& path);

// Adds the files that only a running process leads to: those in its container, and those that were
// deleted or replaced after it had loaded them.
NameOptions with_files_of(const std::filesystem::path& process, NameOptions options);

}  // namespace cairn
