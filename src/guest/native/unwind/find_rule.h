#pragma once

#include <cstdint>

#include "guest/native/unwind/row.h"
#include "guest/native/unwind/rule.h"

namespace cairn::guest {

Rule rule_of(const Row& row);

// From .eh_frame.
Rule find_rule(std::uintptr_t address);
// Knows the call in Go's runtime.asmcgocall by the code after it. Otherwise the rule is unknown.
Rule rule_if_cgo_call(std::uintptr_t address);

}  // namespace cairn::guest
