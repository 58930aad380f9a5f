#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cairn::massif {

// The name of a process's file. For the `ordinal`th process of a run to have this pid, from the
// second on, %p is written PID-ORDINAL. Throws an Error if a % code is bad.
std::string file_name_for(std::string_view pattern, std::uint32_t pid, std::uint32_t ordinal = 1);

}  // namespace cairn::massif
