#pragma once

#include <cstdint>

#include "guest/unwind/rule.h"

namespace cairn::guest {

// Runs the call frame program of the function that holds an address, up to that address.
Rule find_rule(std::uintptr_t address);

}  // namespace cairn::guest
