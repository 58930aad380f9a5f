#pragma once

// With --scan, new blocks are zeroed, since the stale pointers in reused memory would hide leaks.

#include <cstddef>

#include "guest/native/recorder/state.h"

namespace cairn::guest {

[[gnu::always_inline]] inline bool are_blocks_zeroed() {
  return __builtin_expect(this_process.zeroes_blocks, 0);
}

// `malloc` is the program's own. Unless all blocks are glibc's, it may be asked for their sizes.
void start_zeroing(bool is_glibc_alone, std::uintptr_t malloc);

// Zeroes it from an offset on. It may be null.
void zero_block(void* block, std::size_t size, std::size_t from = 0);

// How much of a block realloc will keep, which may be more than was asked for; or SIZE_MAX.
std::size_t usable_bytes_of(void* block, bool is_from_programs_malloc);

}  // namespace cairn::guest
