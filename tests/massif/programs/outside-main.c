// massif: --time-unit=B --threshold=0 --detailed-freq=1
// Without main on the stack, it ends at libc's caller.
#include <stdlib.h>

static void* blocks[4];
__attribute__((constructor)) static void before(void) { blocks[0] = malloc(1000); }
static void handler(void) { blocks[1] = malloc(2000); }
__attribute__((destructor)) static void after(void) {
  blocks[2] = malloc(4000);
  for (int i = 0; i < 4; i++) free(blocks[i]);
}

int main(void) {
  atexit(handler);
  blocks[3] = malloc(8000);
  return 0;
}
