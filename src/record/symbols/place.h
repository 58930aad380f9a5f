#pragma once

#include <cstdint>
#include <string_view>

namespace cairn {

// A Location whose texts still belong to the reader that found it.
struct Place {
  std::string_view function;
  std::string_view file;
  std::uint32_t line = 0;
};

}  // namespace cairn
