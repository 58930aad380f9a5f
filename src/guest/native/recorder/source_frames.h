#pragma once

#include <cstdint>
#include <string_view>

#include "profile/language.h"

namespace cairn::guest {

// The ledger's frame for a line of source, which is added unless it exists. Threads may call it at
// once, and none waits. 0 if recording has stopped.
std::uint32_t intern_source_frame(Language language, std::string_view function,
                                  std::string_view file, std::uint32_t line);

}  // namespace cairn::guest
