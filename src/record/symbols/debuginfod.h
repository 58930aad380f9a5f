#pragma once

#include <string>

namespace cairn {

enum class BuildPart : bool { debug_file, code };

// The path of a debug file that the servers in DEBUGINFOD_URLS have for this build, or nothing.
// The client library is loaded only if that variable is set. Throws an Error if the servers could
// not be asked.
std::string fetch_from_debuginfod(const std::string& build_id, BuildPart part);

}  // namespace cairn
