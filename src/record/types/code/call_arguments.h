#pragma once

#include <cstdint>

#include "record/types/code/machine.h"

namespace cairn::types {

// What so many bytes of code before a call leave in the registers: the arguments, and constants
// that were loaded ahead of a loop.
State state_at_call(Machine& machine, const Image& image, std::uint64_t return_address,
                    std::uint64_t bytes);

}  // namespace cairn::types
