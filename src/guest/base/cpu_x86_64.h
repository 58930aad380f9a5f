#pragma once

#include <linux/audit.h>

#include <cstdint>

namespace cairn::guest::cpu {

inline constexpr std::uintptr_t kPageBytes = 4096;
inline constexpr unsigned kAddressBits = 47;
inline constexpr std::uint32_t kAuditArch = AUDIT_ARCH_X86_64;
inline constexpr const char* kVdsoClockGettime = "__vdso_clock_gettime";

// Returns -errno on failure. Unlike libc's wrappers it leaves errno alone, is no cancellation
// point, and cannot be interposed.
inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

// The cycle counter, read after every earlier load. Without that, events that the program itself
// ordered could come out swapped.
inline std::uint64_t ordered_cycles() {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  asm volatile("rdtscp" : "=a"(low), "=d"(high) : : "rcx", "memory");
  return high << 32 | low;
}

// No later load starts before the instructions before this have finished.
inline void hold_later_loads() { asm volatile("lfence" : : : "memory"); }

inline void relax() { asm volatile("pause"); }

// Replaces a word that no other thread uses. To the page tables, its first access is a write.
inline std::uint32_t swap_unlocked(std::uint32_t& word, std::uint32_t value) {
  asm("orl $0, %0" : "+m"(word));
  const std::uint32_t before = word;
  word = value;
  return before;
}

// Adds to two aligned words with a single store.
inline void add_to_pair(void* pair, std::uint64_t first, std::uint64_t second) {
  using Pair [[gnu::vector_size(16), gnu::may_alias]] = std::uint64_t;
  auto* words = static_cast<volatile Pair*>(pair);
  *words = *words + Pair{first, second};
}

}  // namespace cairn::guest::cpu
