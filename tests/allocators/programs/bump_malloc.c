// A malloc of the program's own. Its functions begin with what is awkward to displace.
#include <stdatomic.h>
#include <string.h>

#include "expect.h"

static _Alignas(4096) char arena[16 << 20];
static atomic_size_t used;

SITE void* memalign(size_t alignment, size_t size) {
  if (size > sizeof arena) return NULL;
  size_t start = atomic_fetch_add(&used, (size + 8 + alignment + 7) & -8) + 8;
  start = (start + alignment - 1) & -alignment;
  *(size_t*)(arena + start - 8) = size;
  return arena + start;
}

SITE void* malloc(size_t size) { return memalign(16, size); }
SITE void* calloc(size_t count, size_t size) { return malloc(count * size); }
SITE void* aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }

SITE int posix_memalign(void** block, size_t alignment, size_t size) {
  return (*block = memalign(alignment, size)) == NULL ? 12 : 0;
}

SITE void* realloc(void* old, size_t size) {
  void* block = malloc(size);
  if (block != NULL && old != NULL) {
    const size_t old_size = ((size_t*)old)[-1];
    memcpy(block, old, old_size < size ? old_size : size);
  }
  return block;
}

#ifndef FREE
#define FREE "ret"
#endif
#ifndef NEXT
#define NEXT ""
#endif
__asm__(".text; .balign 16; .globl free; .type free, @function; free:" FREE
        "; .size free, . - free;" NEXT "; .balign 16");
