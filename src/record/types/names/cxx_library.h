#pragma once

#include <string>
#include <string_view>

#include "record/types/names/call.h"

namespace cairn::types {

struct LibraryRequest {
  std::string type;            // Empty if it is unknown.
  bool is_certain = false;     // If not, what the code does with the block may tell better.
  bool is_one_object = false;  // From make_unique or make_shared.
};

// What the C or C++ standard library allocates, by the names of its functions.
LibraryRequest allocated_by_cxx_library(const Calls& calls);

// For a spelled type that is the library's own, such as a tree's node, what users know it as.
std::string present_cxx_type(std::string_view type);

}  // namespace cairn::types
