// massif: --time-unit=B --threshold=0 --alloc-fn=main
#include <stdlib.h>

static void* helper(void) { return malloc(300); }

int main(void) {
  void* own = malloc(500);
  free(helper());
  free(own);
  return 0;
}
