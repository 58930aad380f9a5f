// massif: --time-unit=B --detailed-freq=1 --threshold=0
// Blocks that a pool announces to Valgrind count beside their chunk, and a mempool's do not count.
#include <stdlib.h>
#include <valgrind/valgrind.h>

static char* take(char* at, size_t size) {
  VALGRIND_MALLOCLIKE_BLOCK(at, size, 0, 0);
  return at;
}

int main(void) {
  char* chunk = malloc(10000);
  char* first = take(chunk, 101);
  char* second = take(chunk + 1000, 333);
  take(chunk + 2000, 7);
  take(NULL, 50);
  VALGRIND_RESIZEINPLACE_BLOCK(second, 333, 901, 0);
  VALGRIND_RESIZEINPLACE_BLOCK(second, 901, 20, 0);
  VALGRIND_CREATE_MEMPOOL(chunk, 0, 0);
  VALGRIND_MEMPOOL_ALLOC(chunk, chunk + 5000, 77);
  VALGRIND_FREELIKE_BLOCK(first, 0);
  VALGRIND_FREELIKE_BLOCK(second, 0);
  VALGRIND_FREELIKE_BLOCK(chunk + 9000, 0);
  free(chunk);
  return 0;
}
