// A malloc whose free has the same code as another function, for a linker to fold. With -DEMPTY
// that one has nothing to do with freeing; it is passed a block if the program has an argument.
#include "expect.h"

static _Alignas(16) char arena[1 << 20];
static size_t used;
static void* volatile last_freed;

#define ENTRY __attribute__((noipa, aligned(16)))
#ifdef EMPTY
#define BODY __asm__ volatile("nop; nop; nop; nop; nop")
#else
#define BODY last_freed = block
#endif

ENTRY void* malloc(size_t size) {
  return arena + (used += (size + 31) & -16) - ((size + 31) & -16);
}
ENTRY void free(void* block) { BODY; }
ENTRY void twin(void* block) { BODY; }

SITE void allocating(int passes_block) {
  void* block = keep(malloc(5001));
  twin(passes_block ? block : &used);
  keep(malloc(5002));
}

int main(int count, char** words) {
  void (*volatile first)(void*) = free;
  CHECK(first == twin);
  EXPECT(allocating, 10003, 2, count > 1 ? 5002 : 10003);
  allocating(count > 1);
  return 0;
}
