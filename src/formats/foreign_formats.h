#pragma once

#include <string_view>

namespace cairn {

// Throws, with the format's name and what to do, if this is a file of another heap profiler that
// cairn cannot read.
void refuse_foreign_format(std::string_view content);

}  // namespace cairn
