#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

#include "base/readers.h"

namespace cairn {

// Throws the Error that write_output_file would, so that long work is not done in vain.
void check_output_file(const std::filesystem::path& path);

// Replaces the file at once: a reader sees the old content or the new, never a part, and no draft
// stays behind. The file gets no reader that the one it replaces, or one of its `sources`, lacks.
// A link is followed, if it is the user's or root's. A device or a pipe is written to, not
// replaced; a terminal gets printable text.
void write_output_file(const std::filesystem::path& path, std::string_view content,
                       const std::vector<Readers>& sources = {});

// The same, unless `may_replace` says no at the last moment. Returns whether it wrote.
bool write_output_file_if(const std::function<bool()>& may_replace,
                          const std::filesystem::path& path, std::string_view content,
                          const std::vector<Readers>& sources = {});

}  // namespace cairn
