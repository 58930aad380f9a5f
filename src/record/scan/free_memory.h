#pragma once

#include <cstdint>

namespace cairn {

// Throws an Error if a scan of so many blocks might run the machine, or cairn's cgroup, out of
// memory.
void require_memory_for_scan(std::uint64_t blocks);

}  // namespace cairn
