#pragma once

#include <cstdint>

// What it takes to share a process with a sanitizer, which has an allocator of its own and stands
// in for much of libc.
namespace cairn::guest {

// Points the recorder's calls of memcpy, strcmp and the like at libc itself. A sanitizer's versions
// would run before it has been initialized, and would check the recorder's memory. Call this before
// anything else.
void bind_string_functions_to_libc();

// AddressSanitizer's library ends the program unless it is the first in the loader's list when it
// starts. This starts it, with the recorder going by the next library's name meanwhile.
void start_address_sanitizer();

// A leak checker excuses the loader's blocks, but knows them by a caller that is now a hook.
// False if the program has none.
bool find_leak_checker();
void excuse_loaders_block(const void* block, std::uintptr_t caller);

// Sanitizers follow frame pointers, so every function between a hook and the allocator keeps one.
[[gnu::always_inline]] inline void keep_frame_pointer() {
  asm volatile("" : : "r"(__builtin_frame_address(0)));
}

}  // namespace cairn::guest
