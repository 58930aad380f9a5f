// Calls the standard functions, and those of the allocator that is named with -D.
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>

#include "expect.h"

enum { kThreads = 4, kRounds = 5000 };
static volatile size_t too_much = (size_t)1 << 62;

SITE void standard(void) {
  void* block = NULL;
  free(keep(malloc(1001)));
  keep(calloc(10, 101));
  CHECK(posix_memalign(&block, 64, 1003) == 0);
  free(keep(aligned_alloc(128, 1024)));
  block = keep(realloc(keep(memalign(256, 1005)), 200000));
  CHECK(keep(realloc(block, too_much)) == NULL && keep(malloc(too_much)) == NULL);
  errno = 77;
  free(keep(malloc(5)));
  CHECK(errno == 77);
}

SITE void through_libc(void) { keep(strdup("thirteen long")); }

// These are closer together than any of glibc's.
SITE void tiny(void) {
  void* blocks[100];
  for (int index = 0; index < 100; ++index) blocks[index] = keep(malloc(1 + index % 2));
  for (int index = 0; index < 100; index += 2) free(blocks[index]);
}

#if defined(JEMALLOC)
#include <jemalloc/jemalloc.h>
#define GET(size) mallocx(size, 0)
#define PUT(block, size) sdallocx(block, size, 0)

SITE void own_functions(void) {
  dallocx(keep(mallocx(2001, MALLOCX_ALIGN(64))), 0);
  sdallocx(keep(malloc(2002)), 2002, 0);
  free(keep(mallocx(2003, MALLOCX_ZERO)));
  void* block = keep(rallocx(keep(mallocx(2004, 0)), 3000, 0));
  CHECK(xallocx(block, 3010, 0, 0) >= 3010 && xallocx(block, 9000, 0, 0) < 9000);
}
#define EXPECT_OWN EXPECT(own_functions, 2001 + 2002 + 2003 + 2004 + 3000 + 3010, 6, 3010)

#elif defined(TCMALLOC)
#include <gperftools/tcmalloc.h>
#define GET(size) tc_malloc(size)
#define PUT(block, size) tc_free_sized(block, size)
void* __libc_malloc(size_t);

SITE void own_functions(void) {
  void* block = NULL;
  tc_free(keep(malloc(2001)));
  free(keep(tc_calloc(2, 1001)));
  tc_cfree(keep(__libc_malloc(2003)));
  CHECK(tc_posix_memalign(&block, 64, 2004) == 0);
  keep(tc_realloc(block, 3000));
  keep(tc_malloc_skip_new_handler(2005));
}
#define EXPECT_OWN EXPECT(own_functions, 2001 + 2002 + 2003 + 2004 + 3000 + 2005, 6, 5005)

#elif defined(MIMALLOC)
#include <mimalloc.h>
#define GET(size) mi_malloc(size)
#define PUT(block, size) mi_free_size(block, size)

static mi_heap_t* heap;
__attribute__((constructor)) static void make_heap(void) { heap = mi_heap_new(); }

SITE void own_functions(void) {
  mi_free(keep(mi_zalloc_aligned(2001, 64)));
  mi_free(keep(mi_mallocn(2, 1001)));
  keep(mi_strdup("six.."));
  void* block = keep(mi_recalloc(keep(mi_malloc_small(100)), 3, 1000));
  CHECK(mi_expand(block, 3010) == block && mi_expand(block, 9000) == NULL);
  CHECK(mi_reallocf(keep(mi_new(50)), too_much) == NULL);

  keep(mi_heap_realloc(heap, keep(mi_heap_malloc(heap, 400)), 5000));
  for (int index = 0; index < 10; ++index) keep(mi_heap_malloc_aligned(heap, 300, 256));
  mi_heap_destroy(heap);
}
#define EXPECT_OWN \
  EXPECT(own_functions, 2001 + 2002 + 6 + 100 + 3000 + 3010 + 50 + 400 + 5000 + 3000, 19, 3016)

#else
void* __libc_malloc(size_t);
#define GET(size) malloc(size)
#define PUT(block, size) free(block)
SITE void own_functions(void) { keep(__libc_malloc(2001)); }
#define EXPECT_OWN EXPECT(own_functions, 2001, 1, 2001)
#endif

// Each thread frees what another allocated.
SITE void* in_thread(void* unused) {
  static void* passed;
  for (int round = 0; round < kRounds; ++round) {
    void* block = __atomic_exchange_n(&passed, keep(GET(24)), __ATOMIC_ACQ_REL);
    if (block != NULL) PUT(block, 24);
  }
  return unused;
}

#ifndef PLUG_IN
// This comes before any constructor, even a library's.
SITE void earliest(void) { keep(malloc(4321)); }
__attribute__((section(".preinit_array"), used)) static void (*const preinit)(void) = earliest;
#endif

int main(void) {
  pthread_t threads[kThreads];
  EXPECT(in_thread, kThreads * kRounds * 24, kThreads * kRounds, 24);
  EXPECT(standard, 1001 + 1010 + 1003 + 1024 + 1005 + 200000 + 5, 7, 1010 + 1003 + 200000);
  EXPECT(through_libc, 14, 1, 14);
  EXPECT(tiny, 150, 100, 100);
  standard();
  through_libc();
  tiny();
#ifndef ONLY_STANDARD
  EXPECT_OWN;
  own_functions();
#endif
#ifndef PLUG_IN
  EXPECT(earliest, 4321, 1, 4321);
#endif
  for (int at = 0; at < kThreads; ++at) pthread_create(&threads[at], NULL, in_thread, NULL);
  for (int at = 0; at < kThreads; ++at) pthread_join(threads[at], NULL);
  return fflush(stdout);
}
