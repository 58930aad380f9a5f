#pragma once

#include <string_view>

namespace cairn {

// The function of the frame that stands for the rest of a stack that could not be unwound.
inline constexpr std::string_view kUnknownCallers = "(unknown callers)";

}  // namespace cairn
