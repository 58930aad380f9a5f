#include "guest/native/scan/chunks.h"

namespace cairn::guest {

bool chunk_fits(std::uintptr_t block, std::uint64_t size) {
  const ChunkHeader header = ChunkHeader::of(block);
  return header.fits(size) &&
         (!header.is_mapped() || (block + header.usable_bytes()) % cpu::kSmallestPage == 0);
}

std::uintptr_t ChunkFinder::exact_address(std::uintptr_t rounded, std::uint64_t size) {
  return previous_ = choose(rounded, size);
}

// 0 if no chunk of an arena can be there.
std::uintptr_t ChunkFinder::block_after(std::uintptr_t block) {
  constexpr std::size_t kLargestChunk = std::size_t{1} << 40;
  ChunkHeader header{};
  if (block == 0 || !pages_.read(block - sizeof header.word, header.word)) return 0;
  const std::size_t bytes = header.chunk_bytes();
  const bool is_chunk =
      !header.is_mapped() && bytes % 16 == 0 && bytes >= 32 && bytes < kLargestChunk;
  return is_chunk ? block + bytes : 0;
}

std::uintptr_t ChunkFinder::choose(std::uintptr_t rounded, std::uint64_t size) {
  const std::uintptr_t later = rounded + 16;
  if (rounded % cpu::kSmallestPage == 0 && !is_readable(rounded - 8)) return later;
  if (!chunk_fits(later, size)) return rounded;
  if (!chunk_fits(rounded, size)) return later;
  // Within a heap, the chunks lead from the previous block to this one.
  std::uintptr_t block = previous_;
  while (block != 0 && block < rounded) block = block_after(block);
  if (block == rounded || block == later) return block;
  if (ChunkHeader::of(later).is_mapped() && rounded % cpu::kSmallestPage == 0) return later;
  if (ChunkHeader::of(rounded).is_mapped()) return rounded;
  // For the first of a heap, take the one from which chunks lead on further.
  constexpr int kMostSteps = 64;
  std::uintptr_t from_rounded = rounded;
  std::uintptr_t from_later = later;
  for (int step = 0; step < kMostSteps && from_rounded != 0 && from_later != 0; ++step) {
    from_rounded = block_after(from_rounded);
    from_later = block_after(from_later);
  }
  if (from_rounded == 0 || from_later == 0) return from_later == 0 ? rounded : later;
  // Both lead on. Then the tighter fit is the likelier.
  return ChunkHeader::of(rounded).chunk_bytes() < ChunkHeader::of(later).chunk_bytes() ? rounded
                                                                                       : later;
}

}  // namespace cairn::guest
