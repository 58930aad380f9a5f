// Describes its pools with <cairn/cairn.h>.
#include <cairn/cairn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"

typedef struct {
  char* next;
} Arena;

static inline __attribute__((always_inline)) char* take(Arena* arena, size_t size) {
  char* block = arena->next;
  arena->next += size;
  cairn_pool_alloc(arena, block, size);
  return block;
}

SITE static void announced_chunk(Arena* arena) {
  cairn_pool_expect_chunk(arena, 1 << 20);
  arena->next = (char*)malloc(1 << 20);
}

SITE static void plain_chunk(Arena* arena) { arena->next = (char*)malloc(70000) + 5000; }
SITE static void unused_chunk(void) { keep(malloc(60000)); }

SITE static void some_freed(Arena* arena) {
  int index;
  for (index = 0; index < 3000; ++index) {
    char* block = take(arena, 7);
    if (index % 3 == 0) cairn_pool_free(arena, block);
  }
  cairn_pool_free(arena, NULL);
  cairn_pool_free(arena, arena);
  cairn_pool_alloc(arena, NULL, 5);
  cairn_pool_alloc(arena, take(arena, 10), 4);
}

SITE static void cleared(Arena* arena) {
  int index;
  for (index = 0; index < 100; ++index) take(arena, 11);
  cairn_pool_clear(arena);
}

SITE static void inner_chunk(Arena* outer, Arena* inner) { inner->next = take(outer, 4000); }
SITE static void in_inner(Arena* inner) { take(inner, 30); }

// Chunks of many sizes, each carved at some place in it, between blocks that must go on counting.
static long chunk_bytes, neighbour_bytes;

SITE static void* any_chunk(size_t size) { return keep(malloc(size)); }
SITE static void neighbour(size_t size) { keep(malloc(size)); }

static void carve_anywhere(void) {
  int round;
  srand(1);
  for (round = 0; round < 2000; ++round) {
    const size_t size = 256 + (size_t)rand() % (1U << round % 19);
    const size_t offsets[] = {0, size - 1, (size_t)rand() % size};
    char* chunk = (char*)any_chunk(size);
    neighbour(size / 2);
    cairn_pool_alloc(chunk, chunk + offsets[round % 3], 1);
    cairn_pool_clear(chunk);
    chunk_bytes += (long)size;
    neighbour_bytes += (long)size / 2;
  }
}

SITE static void* in_thread(void* unused) {
  char room[100];
  int round;
  for (round = 0; round < 5000; ++round) {
    Arena arena;
    arena.next = room;
    take(&arena, 20);
    take(&arena, 30);
    cairn_pool_clear(&arena);
  }
  return unused;
}

int main(void) {
  static Arena first, second, inner;
  pthread_t thread;
  int status = 0;
  announced_chunk(&first);
  unused_chunk();
  plain_chunk(&second);
  cairn_mark("chunks taken");
  some_freed(&first);
  cleared(&second);
  inner_chunk(&first, &inner);
  in_inner(&inner);
  pthread_create(&thread, NULL, in_thread, NULL);
  if (fork() == 0) cairn_pool_clear(&first), _exit(0);
  CHECK(wait(&status) > 0 && status == 0);
  in_thread(NULL);
  pthread_join(thread, NULL);
  carve_anywhere();

  EXPECT(any_chunk, chunk_bytes, 2000, 0);
  EXPECT(neighbour, neighbour_bytes, 2000, neighbour_bytes);
  EXPECT(announced_chunk, 0, 0, 0);
  EXPECT(plain_chunk, 70000, 1, 0);
  EXPECT(unused_chunk, 60000, 1, 60000);
  EXPECT(some_freed, 21000 + 14, 3002, 14000 + 4);
  EXPECT(cleared, 1100, 100, 0);
  EXPECT(inner_chunk, 4000, 1, 0);
  EXPECT(in_inner, 30, 1, 30);
  EXPECT(in_thread, 2 * 5000 * 50, 2 * 5000 * 2, 0);
  return 0;
}
