#pragma once

#include <cstdint>

namespace cairn {

// A language runtime that keeps a heap of its own, apart from malloc's. Profiles store these
// numbers.
enum class Runtime : std::uint8_t { none, node, go, ruby, php, dotnet, erlang, julia, count };

}  // namespace cairn
