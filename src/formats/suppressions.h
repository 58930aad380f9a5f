#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cairn {

// A name or a pattern from each line that is neither blank nor a # comment. LeakSanitizer's
// "leak:text" becomes "*text*".
std::vector<std::string> read_suppressions(std::string_view content);

// Throws an Error that names the file and the cause.
std::vector<std::string> load_suppressions(const std::string& path);

}  // namespace cairn
