// No distribution packages Google's TCMalloc. This stands in for it: a bump allocator with some of
// its names and signatures.
#include "expect.h"

typedef struct {
  void* block;
  size_t capacity;
} Sized;

static _Alignas(64) char arena[1 << 20];
static volatile size_t used, frees;

static inline __attribute__((always_inline)) Sized bump(size_t size) {
  const size_t capacity = (size + 63) & -64;
  return (Sized){arena + (used += capacity) - capacity, capacity};
}

#define ENTRY __attribute__((noipa))
ENTRY void* TCMallocInternalMalloc(size_t size) { return bump(size).block; }
ENTRY void* TCMallocInternalNewHotCold(size_t size, char hint) { return bump(size + hint).block; }
ENTRY Sized TCMallocInternalAlignedAllocAtLeast(size_t align, size_t size) {
  return bump(size + align);
}
ENTRY Sized __size_returning_new(size_t size) { return bump(size); }
ENTRY void TCMallocInternalDeleteSized(void* block, size_t size) { frees += block ? size : 0; }
ENTRY void free_sized(void* block, size_t size) { frees -= block ? size : 0; }

SITE void newer(void) {
  free_sized(keep(TCMallocInternalMalloc(101)), 101);
  TCMallocInternalDeleteSized(keep(TCMallocInternalNewHotCold(102, 1)), 102);
  const Sized sized = __size_returning_new(1003);
  CHECK(keep(sized.block) != NULL && sized.capacity == 1024);
  CHECK(TCMallocInternalAlignedAllocAtLeast(64, 104).capacity == 192);
}

int main(void) {
  EXPECT(newer, 101 + 102 + 1003 + 104, 4, 1107);
  newer();
  return 0;
}
