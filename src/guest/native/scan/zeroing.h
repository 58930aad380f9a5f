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

// The word before a block of glibc's has the size of its chunk, and three flags.
struct ChunkHeader {
  std::size_t word;

  static ChunkHeader of(std::uintptr_t block) {
    return {*reinterpret_cast<const std::size_t*>(block - sizeof(std::size_t))};
  }
  bool is_mapped() const { return (word & 2) != 0; }
  std::size_t chunk_bytes() const { return word & ~std::size_t{7}; }
  std::size_t usable_bytes() const { return chunk_bytes() - (is_mapped() ? 16 : 8); }
  // Whether glibc could have made it for so many bytes, and a header of operator new's.
  bool fits(std::size_t size) const {
    const std::size_t most_slack = is_mapped() ? 2 * cpu::page_bytes() : 128;
    return chunk_bytes() % 16 == 0 && chunk_bytes() >= 32 && usable_bytes() - size < most_slack;
  }
};

}  // namespace cairn::guest
