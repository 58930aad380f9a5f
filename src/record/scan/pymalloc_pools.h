#pragma once

#include <vector>

#include "record/proc/remote_process.h"

namespace cairn {

// The pools of Python's allocator that begin in a range. One with no live block is still full of
// pointers.
std::vector<RemoteRange> find_pymalloc_pools(const RemoteProcess& memory, RemoteRange range);

}  // namespace cairn
