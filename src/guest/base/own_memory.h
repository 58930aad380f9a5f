#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstddef>

#include "guest/base/system.h"

// The recorder's own mappings. Each has an inaccessible page on either side, so that a program that
// overruns a block faults there, as it might have without cairn, and damages no record.
namespace cairn::guest {

// How the program's memory limits apply to the recorder's mappings. It lasts until an exec.
struct OwnMemory {
  // The address space of all the mappings that are made here.
  std::atomic<std::size_t> mapped_bytes = 0;
  // Under ulimit -v, how much address space each of them must leave to the program.
  std::atomic<std::size_t> headroom_bytes = 0;
  // Set by mlockall(MCL_FUTURE), after which new mappings count towards ulimit -l.
  std::atomic<bool> is_locked = false;
};
inline constinit OwnMemory own_memory;

inline std::size_t guarded_bytes(std::size_t bytes) {
  return whole_pages(bytes) + 2 * cpu::page_bytes();
}

// Anonymous memory that is not locked, or -errno. It is at `hint` if that is free.
inline long map_unlocked(std::size_t bytes, int protection, std::uintptr_t hint = 0) {
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  if (!own_memory.is_locked) return sys(SYS_mmap, hint, bytes, protection, kFlags, -1, 0);
  // One page fits under ulimit -l, and once it is unlocked the mapping can grow.
  const long page = sys(SYS_mmap, hint, cpu::page_bytes(), protection, kFlags, -1, 0);
  if (page < 0) return page;
  long result = sys(SYS_munlock, page, cpu::page_bytes());
  if (result == 0) result = sys(SYS_mremap, page, cpu::page_bytes(), bytes, MREMAP_MAYMOVE);
  if (result < 0) sys(SYS_munmap, page, cpu::page_bytes());
  return result;
}

// Whether the limits on memory leave room for so many bytes. True if that cannot be told.
inline bool has_room_for(std::size_t bytes) {
  const long probe = map_unlocked(bytes, PROT_READ | PROT_WRITE);
  if (probe >= 0) sys(SYS_munmap, probe, bytes);
  return probe != -ENOMEM;
}

// Inaccessible address space between two guard pages, or null.
[[gnu::noinline]] inline char* reserve_guarded(std::size_t bytes, std::uintptr_t hint = 0) {
  const std::size_t total = guarded_bytes(bytes);
  if (own_memory.headroom_bytes != 0 && !has_room_for(total + own_memory.headroom_bytes))
    return nullptr;
  auto* const first = static_cast<char*>(as_mapping(map_unlocked(total, PROT_NONE, hint)));
  if (first == nullptr) return nullptr;
  own_memory.mapped_bytes += total;
  // Together these mark the mapping as the recorder's, in the VmFlags of /proc/PID/smaps: dd rr.
  sys(SYS_madvise, first, total, MADV_DONTDUMP);
  sys(SYS_madvise, first, total, MADV_RANDOM);
  return first + cpu::page_bytes();
}

// Only for what `reserve_guarded` or `map_private` gave.
template <class T>
void unmap(T* memory, std::size_t count) {
  const std::size_t total = guarded_bytes(count * sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  if (memory != nullptr && sys(SYS_munmap, address_of(memory) - cpu::page_bytes(), total) == 0) {
    own_memory.mapped_bytes -= total;
  }
}

// Gives back the whole pages of a static variable that is all zeros, as it was at first.
template <class T>
void drop_zeroed_pages(T& variable) {
  const std::uintptr_t begin = whole_pages(address_of(&variable));
  const std::uintptr_t end = address_of(&variable + 1) & -cpu::page_bytes();
  // If this fails, they stay resident.
  if (begin < end) sys(SYS_madvise, begin, end - begin, MADV_DONTNEED);
}

// Zeroed memory, or null.
template <class T>
T* map_private(std::size_t count, std::uintptr_t hint = 0) {
  const std::size_t bytes = count * sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  char* const memory = reserve_guarded(bytes, hint);
  if (memory == nullptr || sys(SYS_mprotect, memory, bytes, PROT_READ | PROT_WRITE) == 0) {
    return reinterpret_cast<T*>(memory);
  }
  unmap(memory, bytes);
  return nullptr;
}

}  // namespace cairn::guest
