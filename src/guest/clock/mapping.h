#pragma once

#include "guest/base/system.h"

namespace cairn::guest::clock {

// Like map_private, with a say in where it lies and what it allows.
inline void* map_own(std::uintptr_t at, std::size_t bytes, int rights, int flags) {
  void* memory = as_mapping(
      sys(SYS_mmap, at, bytes, rights, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0));
  if (memory != nullptr) {
    sys(SYS_madvise, memory, bytes, MADV_DONTDUMP);
    sys(SYS_madvise, memory, bytes, MADV_RANDOM);
  }
  return memory;
}

// For what is used all over, and all the time: misses of the TLB are much of a translation's cost.
inline void prefer_huge_pages(void* memory, std::size_t bytes) {
  sys(SYS_madvise, memory, bytes, MADV_HUGEPAGE);
}

}  // namespace cairn::guest::clock
