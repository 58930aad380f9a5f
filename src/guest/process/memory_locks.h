#pragma once

// mlockall counts the recorder's mappings towards ulimit -l. The hook locks only the program's.
namespace cairn::guest {

// False if libc cannot be patched.
bool install_memory_lock_hooks();

}  // namespace cairn::guest
