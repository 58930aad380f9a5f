#pragma once

#include "guest/base/system.h"

// ulimit -v and -d count the recorder's mappings with the program's. When the program runs short,
// recording stops and the recorder's memory is unmapped, so that the program gets all of its limit.
extern "C" void* __curbrk;  // NOLINT(bugprone-dynamic-static-initializers)

namespace cairn::guest {

// Call it before the recorder maps anything.
void read_memory_limits();
// False if libc cannot be patched.
bool install_memory_limit_hooks();

// Makes one of the program's system calls that may take memory, and returns the kernel's result.
long call_within_memory_limits(long number, const SystemCallArguments& with);

// mlockall counts the recorder's mappings towards ulimit -l. The hook locks only the program's.

// False if libc cannot be patched.
bool install_memory_lock_hooks();

}  // namespace cairn::guest
