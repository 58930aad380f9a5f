#pragma once

#include <filesystem>
#include <string_view>

namespace cairn {

// Throws the Error that write_output_file would, so that long work is not done in vain.
void check_output_file(const std::filesystem::path& path);

// Replaces the file at once: a reader sees the old content or the new, never a part.
// A link is followed. A device or a pipe is written to, not replaced.
void write_output_file(const std::filesystem::path& path, std::string_view content);

}  // namespace cairn
