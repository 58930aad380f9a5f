// Calls every function of the malloc family, each from a function of its own.
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define NAMED __attribute__((noinline)) static

void* volatile blocks[16];
volatile size_t impossible = (size_t)1 << 60;

NAMED void by_malloc(void) { blocks[0] = malloc(1001); }
NAMED void by_calloc(void) { blocks[1] = calloc(2, 1001); }
NAMED void by_realloc(void) { blocks[2] = realloc(realloc(NULL, 3), 3003); }
NAMED void by_reallocarray(void) { blocks[3] = reallocarray(NULL, 4, 1001); }
NAMED void by_memalign(void) { blocks[4] = memalign(64, 5005); }
NAMED void by_aligned_alloc(void) { blocks[5] = aligned_alloc(128, 6016); }
NAMED void by_posix_memalign(void) { posix_memalign((void**)&blocks[6], 256, 7007); }
NAMED void by_valloc(void) { blocks[7] = valloc(8008); }
NAMED void by_strdup(void) { blocks[8] = strdup("twelve bytes"); }
NAMED void leaks(void) { blocks[9] = malloc(777); }

NAMED int fails(void) {
  void* refused = NULL;
  errno = 0;
  return malloc(impossible) == NULL && errno == ENOMEM && calloc(impossible, 64) == NULL &&
         realloc(blocks[0], impossible) == NULL &&
         reallocarray(blocks[0], (size_t)1 << 32, impossible >> 28) == NULL &&
         posix_memalign(&refused, 24, 100) == EINVAL;
}

// Valgrind cannot run these, or counts them otherwise.
NAMED void by_pvalloc(void) { blocks[10] = pvalloc(9009); }
NAMED void empty(void) { blocks[11] = malloc(0); }

int main(int argc, char** argv) {
  (void)argv;
  errno = EDOM;
  by_malloc();
  by_calloc();
  by_realloc();
  by_reallocarray();
  by_memalign();
  by_aligned_alloc();
  by_posix_memalign();
  by_valloc();
  by_strdup();
  if (errno != EDOM) return 1;
  if ((uintptr_t)blocks[4] % 64 != 0 || (uintptr_t)blocks[7] % 4096 != 0) return 2;
  if (argc > 1) {
    by_pvalloc();
    empty();
    if (!fails()) return 3;
  }
  errno = EDOM;
  for (int i = 0; i < 12; i++) free(blocks[i]);
  leaks();
  return errno == EDOM ? 0 : 4;
}
