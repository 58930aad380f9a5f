// A library with a malloc that it hides from the loader. By default that carves up a static arena;
// with -DCHUNKS, one from the heap; with -DFORWARD it passes the heap's blocks on.
#include <string.h>

#include "expect.h"

void* __libc_malloc(size_t);
void* __libc_realloc(void*, size_t);
void __libc_free(void*);

#ifdef FORWARD
SITE void* malloc(size_t size) { return keep(__libc_malloc(size)); }
SITE void* realloc(void* old, size_t size) { return keep(__libc_realloc(old, size)); }
SITE void free(void* block) { __libc_free(block); }
#define GIVE_AWAY __libc_free
#else
static _Alignas(16) char arena[1 << 20];
static char* next;
static volatile size_t frees;

SITE void* malloc(size_t size) {
#ifdef CHUNKS
  if (next == NULL) next = __libc_malloc(sizeof arena);
#endif
  if (next == NULL) next = arena;
  return (next += size) - size;
}
SITE void* realloc(void* old, size_t size) {
  return old == NULL ? malloc(size) : memmove(malloc(size), old, size);
}
SITE void free(void* block) { frees += block != NULL; }
#define GIVE_AWAY free
#endif

SITE void in_library(void) {
  free(keep(malloc(36001)));
  for (int index = 0; index < 10; ++index) keep(malloc(3));
  keep(realloc(keep(malloc(100)), 5000));
  GIVE_AWAY(keep(malloc(201)));
  GIVE_AWAY(keep(realloc(NULL, 202)));
}

int main(void) {
  EXPECT(in_library, 36001 + 30 + 5100 + 403, 15, 5030);
  in_library();
  return fflush(stdout);
}
