#pragma once

#include <cstdint>

#include "guest/unwind/row.h"
#include "guest/unwind/rule.h"

namespace cairn::guest {

Rule rule_of(const Row& row);

// From .eh_frame.
Rule find_rule(std::uintptr_t address);

}  // namespace cairn::guest
