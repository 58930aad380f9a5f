// Describes its pools with Valgrind's client requests.
#include <pthread.h>
#include <valgrind/valgrind.h>

#include "expect.h"

static char arena[1 << 20];

SITE char* chunk(void) { return keep(malloc(70000)); }

SITE void malloc_like(char* start) {
  for (int index = 0; index < 100; ++index) {
    VALGRIND_MALLOCLIKE_BLOCK(start + index * 7, 7, 0, 0);
  }
  for (int index = 0; index < 100; index += 2) VALGRIND_FREELIKE_BLOCK(start + index * 7, 0);
  VALGRIND_MALLOCLIKE_BLOCK(NULL, 999, 0, 0);
}

SITE void resized(void) {
  VALGRIND_MALLOCLIKE_BLOCK(arena, 300, 0, 0);
  VALGRIND_RESIZEINPLACE_BLOCK(arena, 300, 501, 0);
}

SITE char* with_header(void) { return (char*)keep(malloc(16 + 41)) + 16; }
SITE void wrapped(void) { VALGRIND_MALLOCLIKE_BLOCK(with_header(), 41, 0, 0); }

// It calls nothing, so its variables are in the red zone and in any register.
SITE double leaf(double factor, long count) {
  volatile long kept[4] = {1, 2, 3, 4};
  double sum = 0;
  for (long index = 0; index < count; ++index) {
    sum += factor * (double)index;
    VALGRIND_MALLOCLIKE_BLOCK(arena + 1000 + index, 1, 0, 0);
  }
  return sum + (double)(kept[0] + kept[1] + kept[2] + kept[3]);
}

SITE void mempool(char* start) {
  static char pool, moved, destroyed;
  VALGRIND_CREATE_MEMPOOL(&pool, 0, 0);
  for (int index = 0; index < 10; ++index) VALGRIND_MEMPOOL_ALLOC(&pool, start + index * 100, 100);
  VALGRIND_MOVE_MEMPOOL(&pool, &moved);
  VALGRIND_MEMPOOL_FREE(&moved, start + 300);
  VALGRIND_MEMPOOL_CHANGE(&moved, start + 400, start + 300, 170);
  VALGRIND_MEMPOOL_TRIM(&moved, start + 100, 730);  // Two blocks go, and one is cut to 30 bytes.

  VALGRIND_CREATE_MEMPOOL(&destroyed, 0, 0);
  VALGRIND_MEMPOOL_ALLOC(&destroyed, start + 2000, 55);
  VALGRIND_DESTROY_MEMPOOL(&destroyed);
}

SITE void metapool(char* start) {
  static char pool;
  VALGRIND_CREATE_MEMPOOL_EXT(&pool, 0, 0, VALGRIND_MEMPOOL_METAPOOL | VALGRIND_MEMPOOL_AUTO_FREE);
  for (char* super = start; super < start + 3000; super += 1000) {
    VALGRIND_MEMPOOL_ALLOC(&pool, super, 1000);
    VALGRIND_MALLOCLIKE_BLOCK(super, 11, 0, 0);
    VALGRIND_MALLOCLIKE_BLOCK(super + 500, 12, 0, 0);
  }
  VALGRIND_MEMPOOL_FREE(&pool, start + 1000);
}

SITE void* in_thread(void* block) {
  for (int round = 0; round < 3000; ++round) {
    VALGRIND_MALLOCLIKE_BLOCK(block, 9, 0, 0);
    VALGRIND_FREELIKE_BLOCK(block, 0);
  }
  return NULL;
}

int main(void) {
  static volatile long count = 10;
  EXPECT(chunk, 140000, 2, 0);
  EXPECT(malloc_like, 700, 100, 350);
  EXPECT(resized, 801, 2, 501);
  EXPECT(with_header, 57, 1, 0);
  EXPECT(wrapped, 41, 1, 41);
  EXPECT(leaf, 10, 10, 10);
  EXPECT(mempool, 1000 + 170 + 30 + 55, 13, 5 * 100 + 170 + 30);
  EXPECT(metapool, 3 * 1023, 9, 2 * 23);
  EXPECT(in_thread, 4 * 3000 * 9, 4 * 3000, 0);
  CHECK(!RUNNING_ON_VALGRIND && VALGRIND_DO_CLIENT_REQUEST_EXPR(77, 0x130a, 0, 0, 0, 0, 0) == 77);
  malloc_like(chunk());
  resized();
  wrapped();
  CHECK(leaf((double)count / 20, count) == 32.5);
  mempool(chunk() + 64);
  metapool(arena + 10000);
  pthread_t threads[4];
  for (int at = 0; at < 4; ++at)
    pthread_create(&threads[at], NULL, in_thread, arena + 2000 + at * 9);
  for (int at = 0; at < 4; ++at) pthread_join(threads[at], NULL);
  return fflush(stdout);
}
