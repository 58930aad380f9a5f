// massif: --time-unit=B --threshold=0 --ignore-fn=strdup
// cflags: -s
// Frames have no names, main included.
#include <stdlib.h>
#include <string.h>

static void* helper(void) { return malloc(300); }

int main(void) {
  char* hidden = strdup("hidden");
  void* own = malloc(500);
  free(helper());
  free(own);
  free(hidden);
  return 0;
}
