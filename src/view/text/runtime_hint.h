#pragma once

#include <optional>
#include <string>

#include "analysis/totals.h"

namespace cairn {

// If a runtime's own heap is most of a native process's memory: says so, and which tool sees into
// it.
std::optional<std::string> hint_at_runtime(Runtime runtime, const ResidentSplit& resident);

// If a JVM's native memory outweighs its Java heap: says so, and how to look into that.
std::optional<std::string> hint_at_native_memory(const ResidentSplit& resident);

}  // namespace cairn
