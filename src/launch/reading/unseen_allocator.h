#pragma once

#include <cstdint>
#include <string>

namespace cairn {

// The warning for a set of ledger::Unseen causes.
std::string describe_unseen_allocator(std::uint32_t causes);

}  // namespace cairn
