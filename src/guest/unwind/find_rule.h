#pragma once

#include <cstdint>

#include "guest/unwind/rule.h"

namespace cairn::guest {

Rule find_rule(std::uintptr_t address);

}  // namespace cairn::guest
