// Calls what mimalloc 3 has added, and its functions from other systems.
#include <mimalloc.h>

#include "expect.h"

static mi_heap_t* heap;

SITE void thread_heaps(void) {
  mi_theap_t* theap = mi_theap_get_default();
  keep(mi_theap_malloc(theap, 101));
  mi_free_small(keep(mi_theap_malloc_small(theap, 102)));
  mi_free(keep(mi_theap_malloc_aligned(theap, 103, 64)));
  mi_free(keep(mi_theap_zalloc(theap, 104)));
  mi_free(keep(mi_theap_zalloc_small(theap, 105)));
  keep(mi_theap_realloc(theap, keep(mi_theap_calloc(theap, 2, 53)), 3000));
}

SITE void with_usable_size(void) {
  size_t before = 0;
  size_t after = 0;
  mi_ufree(keep(mi_umalloc(201, &after)), &after);
  mi_ufree(keep(mi_umalloc_small(202, &after)), &after);
  mi_ufree(keep(mi_umalloc_aligned(203, 64, &after)), &after);
  mi_ufree(keep(mi_uzalloc_aligned(204, 64, &after)), &after);
  keep(mi_urealloc(keep(mi_ucalloc(5, 41, &after)), 3000, &before, &after));
  CHECK(before >= 205 && after >= 3000);
}

SITE void portable(void) {
  void* array = NULL;
  char* copy = NULL;
  CHECK(mi_reallocarr(&array, 3, 100) == 0 && mi_reallocarr(&array, 30, 100) == 0);
  CHECK(mi_dupenv_s(&copy, NULL, "WORD") == 0);
  mi_free(keep(mi_realpath("/", NULL)));
  keep(mi_wcsdup(L"ab"));
}

SITE void destroyed(void) {
  for (int index = 0; index < 1000; ++index) keep(mi_heap_zalloc_small(heap, 100));
  keep(mi_heap_malloc_aligned(heap, 50, 4096));
  mi_heap_destroy(heap);
}

int main(void) {
  EXPECT(thread_heaps, 101 + 102 + 103 + 104 + 105 + 106 + 3000, 7, 3101);
  EXPECT(with_usable_size, 201 + 202 + 203 + 204 + 205 + 3000, 6, 3000);
  EXPECT(portable, 3300 + 5 + 2 + 12, 5, 3017);
  EXPECT(destroyed, 100050, 1001, 0);
  CHECK(setenv("WORD", "four", 1) == 0);
  heap = mi_heap_new();
  thread_heaps();
  with_usable_size();
  portable();
  destroyed();
  return fflush(stdout);
}
