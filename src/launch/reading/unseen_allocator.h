#pragma once

#include <cstdint>

#include "launch/reading/gaps.h"

namespace cairn {

// The warning for a set of ledger::Unseen causes.
Gap gap_of_unseen_allocator(std::uint32_t causes);

}  // namespace cairn
