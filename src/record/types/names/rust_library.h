#pragma once

#include <string>

#include "record/types/names/call.h"

namespace cairn::types {

// What Rust's standard library allocates, by the generic arguments of its functions. Empty if
// they do not tell.
std::string allocated_by_rust_library(const Calls& calls);

}  // namespace cairn::types
