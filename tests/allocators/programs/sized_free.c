// Calls C23's sized frees, and with -DJEMALLOC allocates a batch or resets an arena.
#include "expect.h"

void free_sized(void*, size_t);
void free_aligned_sized(void*, size_t, size_t);
int mallctl(const char*, void*, size_t*, void*, size_t);

SITE void sized(void) {
  void* block = NULL;
  CHECK(posix_memalign(&block, 64, 1024) == 0);
  free_aligned_sized(block, 64, 1024);
  free_sized(keep(malloc(101)), 101);
}

#ifdef JEMALLOC
SITE void batch(void) {
  void* blocks[50];
  struct {
    void** blocks;
    size_t count, size;
    int flags;
  } request = {blocks, 50, 33, 0};
  size_t filled = 0;
  size_t bytes = sizeof filled;
  CHECK(mallctl("experimental.batch_alloc", &filled, &bytes, &request, sizeof request) == 0);
  CHECK(filled == 50);
  free(blocks[7]);
}

static void reset_an_arena(void) {
  unsigned arena = 0;
  size_t bytes = sizeof arena;
  char name[64];
  CHECK(mallctl("arenas.create", &arena, &bytes, NULL, 0) == 0);
  sprintf(name, "arena.%u.reset", arena);
  CHECK(mallctl(name, NULL, NULL, NULL, 0) == 0);
}
#endif

int main(int count, char** words) {
  EXPECT(sized, 1125, 2, 0);
  sized();
#ifdef JEMALLOC
  EXPECT(batch, 50 * 33, 50, 49 * 33);
  batch();
  if (count > 1) reset_an_arena();
#endif
  return 0;
}
