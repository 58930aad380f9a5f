#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace cairn::guest {

// The path of the file mapped at an address, as a part of `buffer`; empty if it cannot be told.
std::string_view mapped_path(std::uintptr_t address, std::span<char> buffer);

}  // namespace cairn::guest
