// A program's own operator new: over malloc, with a HEADER or none, or over a POOL of chunks.
#include <mutex>
#include <new>

#include "expect.h"

#ifndef HEADER
#define HEADER 0
#endif

#ifdef POOL
constexpr size_t kChunk = 1 << 16;
static std::mutex mutex;
static char* next;
static char* end;

// The first chunk is taken outside of any operator new.
__attribute__((constructor(101))) SITE static void fill_pool() {
  next = static_cast<char*>(malloc(kChunk));
  end = next + kChunk;
  EXPECT(fill_pool, kChunk, 1, 0);
}

void* operator new(size_t size) {
  if (size > kChunk) throw std::bad_alloc();
  const std::lock_guard lock(mutex);
  if (size > static_cast<size_t>(end - next)) {
    next = static_cast<char*>(malloc(kChunk));
    end = next + kChunk;
  }
  return (next += size) - size;  // Odd addresses too.
}
void operator delete(void* block) noexcept { keep(block), keep(&next); }

#else
void* operator new(size_t size) {
  char* block = static_cast<char*>(malloc(size + HEADER));
  if (block == nullptr) throw std::bad_alloc();
  return block + HEADER;
}
void operator delete(void* block) noexcept {
  if (block != nullptr) free(static_cast<char*>(block) - HEADER);
}

// Here the compiler may inline operator delete.
SITE static void beside_the_operators() {
  void* (*volatile allocate)(size_t) = operator new;
  operator delete(allocate(555));
}
__attribute__((constructor)) static void start() {
  EXPECT(beside_the_operators, 555, 1, 0);
  beside_the_operators();
}
#endif
