#pragma once

#include <memory>

#include "record/trace/runtime.h"
#include "record/trace/tracee.h"

namespace cairn {

// Stops one thread where it can call dlopen: in a wait, or in the program's own code, holding no
// lock of the loader's or the allocator's. Throws an Error that says why, if no thread gets to such
// a place within a few seconds.
std::unique_ptr<Tracee> stop_at_safe_point(const RemoteRuntime& runtime,
                                           RemoteRange unsafe_caller = {});

}  // namespace cairn
