// Its constructor and destructor allocate under the loader's lock.
#include <stdlib.h>

void plugin_pair(size_t size) { free(malloc(size)); }

static void spin(void) {
  for (volatile int turn = 0; turn < 1000; turn++) {
  }
  plugin_pair(2000);
}
__attribute__((constructor)) static void load(void) { spin(); }
__attribute__((destructor)) static void unload(void) { spin(); }
