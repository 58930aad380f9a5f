// massif: -q --tool=massif --num-callers=2 --time-unit=ms --time-unit=B --massif:heap-admin=1024 --memcheck:leak-check=full --fullpath-after=/ --stacks=no --depth=1 --depth=3 --log-file=log.%p --fullpath-after=never
#include <stdlib.h>

static void* third(void) { return malloc(100); }
static void* second(void) { return third(); }
static void* first(void) { return second(); }

int main(void) {
  free(first());
  return 0;
}
