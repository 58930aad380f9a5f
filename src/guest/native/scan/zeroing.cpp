#include "guest/native/scan/zeroing.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "guest/base/initial_stack.h"
#include "guest/base/loaded_object.h"
#include "guest/native/scan/chunks.h"

namespace cairn::guest {
namespace {

struct Zeroing {
  bool is_glibc_alone = false;
  std::size_t (*usable_size)(void*) = nullptr;
};
constinit Zeroing zeroing;

void zero_range(std::uintptr_t begin, std::uintptr_t end) {
  std::memset(reinterpret_cast<void*>(begin), 0, end - begin);
}

// Writing to the other pages would make them resident, and they are zeros already unless they have
// been swapped out.
void zero_resident_pages(std::uintptr_t begin, std::uintptr_t end) {
  const std::uintptr_t page = cpu::page_bytes();
  std::array<unsigned char, 512> residency;
  for (std::uintptr_t first = begin & -page; first < end; first += residency.size() * page) {
    const std::size_t pages = std::min(residency.size(), whole_pages(end - first) / page);
    if (sys(SYS_mincore, first, pages * page, residency.data()) != 0) residency.fill(1);
    for (std::size_t index = 0; index < pages; ++index) {
      const std::uintptr_t at = first + index * page;
      if ((residency[index] & 1) != 0) zero_range(std::max(at, begin), std::min(at + page, end));
    }
  }
}

}  // namespace

void start_zeroing(bool is_glibc_alone, std::uintptr_t malloc) {
  // Before glibc 2.34, these have libc itself keep a mark in each block's slack.
  const char* const tunables = find_variable(initial_environment(), "GLIBC_TUNABLES");
  const bool is_checking =
      find_variable(initial_environment(), "MALLOC_CHECK_") != nullptr ||
      (tunables != nullptr && std::strstr(tunables, "malloc.check") != nullptr);
  zeroing.is_glibc_alone = is_glibc_alone && !is_checking;
  this_process.zeroes_blocks = true;
  if (zeroing.usable_size != nullptr) return;
  if (const link_map* owner = LoadedObject::containing(malloc)) {
    zeroing.usable_size = reinterpret_cast<decltype(zeroing.usable_size)>(
        LoadedObject(*owner).address("malloc_usable_size"));
  }
}

[[gnu::noinline]] void zero_block(void* block, std::size_t size, std::size_t from) {
  constexpr std::size_t kLargeBytes = 32 << 10;
  const std::uintptr_t begin = address_of(block);
  if (block == nullptr) return;
  // Under mcheck, a block does not begin where its chunk does.
  if (zeroing.is_glibc_alone && ChunkHeader::of(begin).fits(size)) {
    if (ChunkHeader::of(begin).is_mapped() && from == 0) return;
    size = ChunkHeader::of(begin).usable_bytes();
  }
  if (from >= size) return;
  (size - from < kLargeBytes ? zero_range : zero_resident_pages)(begin + from, begin + size);
}

[[gnu::noinline]] std::size_t usable_bytes_of(void* block, bool is_from_programs_malloc) {
  if (block == nullptr) return 0;
  if (zeroing.is_glibc_alone) return ChunkHeader::of(address_of(block)).usable_bytes();
  const bool can_ask = is_from_programs_malloc && zeroing.usable_size != nullptr;
  return can_ask ? zeroing.usable_size(block) : SIZE_MAX;
}

}  // namespace cairn::guest
