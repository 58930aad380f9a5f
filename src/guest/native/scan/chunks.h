#pragma once

// What the headers of glibc's chunks tell of live blocks.

#include <cstddef>
#include <cstdint>

#include "guest/native/unwind/readable_pages.h"

namespace cairn::guest {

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

// Whether the word before the address can be the header of a block of this size.
bool chunk_fits(std::uintptr_t block, std::uint64_t size);

// A shadow of one plane rounds addresses down to 32 bytes, so a block is there or 16 bytes on. The
// program's data can look like a header in the other place.
class ChunkFinder {
 public:
  ChunkFinder() { pages_.forget(); }

  // Blocks come by rising address.
  std::uintptr_t exact_address(std::uintptr_t rounded, std::uint64_t size);

 private:
  std::uintptr_t choose(std::uintptr_t rounded, std::uint64_t size);
  std::uintptr_t block_after(std::uintptr_t block);

  ReadablePages pages_;
  std::uintptr_t previous_ = 0;
};

}  // namespace cairn::guest
