#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "record/types/names/spelling.h"

namespace cairn::types {

// One call on the way to an allocation, inlined or not.
struct Call {
  std::string_view function;
  std::string_view declared_name;  // For Rust, whose symbols lack their generic arguments.
  bool is_inlined = false;
  bool has_line = false;  // If not, calls may have been inlined here unseen.
  // The code that it is in may serve other functions too, for other types.
  bool may_be_folded = false;
  mutable std::optional<Template> in_cxx_library;  // Its name in parts, once that is needed.
};

// The calls of a stack by their distance from the allocator. Null beyond the outermost.
using Calls = std::function<const Call*(std::size_t)>;

}  // namespace cairn::types
