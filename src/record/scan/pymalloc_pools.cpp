#include "record/scan/pymalloc_pools.h"

#include <array>

namespace cairn {
namespace {

constexpr std::uint64_t kPoolBytes = 16 << 10;

// CPython's struct pool_header, with which each pool begins.
struct PoolHeader {
  std::array<std::uint64_t, 4> count_and_links;
  std::uint32_t arena;
  std::uint32_t size_class;
  std::uint32_t next_offset;
  std::uint32_t most_next_offset;

  // Its offsets must fit its size class, which other data hardly does by chance.
  bool is_consistent() const {
    constexpr std::uint32_t kSizeClasses = 32;
    if (size_class >= kSizeClasses) return false;
    const std::uint32_t block_bytes = (size_class + 1) * 16;
    return most_next_offset == kPoolBytes - block_bytes && next_offset > sizeof(PoolHeader) &&
           next_offset <= kPoolBytes && (next_offset - sizeof(PoolHeader)) % block_bytes == 0;
  }
};

}  // namespace

std::vector<RemoteRange> find_pymalloc_pools(const RemoteProcess& memory, RemoteRange range) {
  std::vector<RemoteRange> pools;
  for (std::uint64_t at = (range.begin + kPoolBytes - 1) & -kPoolBytes; at < range.end;
       at += kPoolBytes) {
    if (!memory.try_read<PoolHeader>(at).value_or(PoolHeader{}).is_consistent()) continue;
    if (pools.empty() || pools.back().end != at) pools.push_back({at, at});
    pools.back().end = at + kPoolBytes;
  }
  return pools;
}

}  // namespace cairn
