// massif: --time-unit=B --max-snapshots=11 --detailed-freq=3 --peak-inaccuracy=0 --threshold=10
// Thousands of peaks are taken and culled, and their trees must not go astray.
#include <stdlib.h>

static void* a(void) { return malloc(64); }
static void* b(void) { return calloc(4, 16); }
static void* c(void) { return realloc(NULL, 64); }

int main(void) {
  for (int i = 0; i < 3000; i++) {
    (i < 700 ? a : i % 3 ? b : c)();
    free(i % 500 ? a() : c());
  }
  return 0;
}
