// Shipped as distributions ship: optimised, without frame pointers, stripped,
// with names only in a compressed debug file found through .gnu_debuglink.
// build: -O2 -fomit-frame-pointer -Wl,--build-id
// after: mkdir .debug
// after: objcopy --only-keep-debug --compress-debug-sections=zlib prog .debug/prog.debug
// after: objcopy --strip-all --add-gnu-debuglink=.debug/prog.debug prog
// expect: peak-in hidden_leaf 270000
// expect: peak-in hidden_caller 200000
// expect: exit 0
#include <stdlib.h>

void* volatile block;
volatile int calls;

__attribute__((noinline)) void hidden_leaf(size_t size) { block = malloc(size); }
__attribute__((noinline)) void hidden_caller(void) {
  hidden_leaf(200000);
  calls++;
}

int main(void) {
  hidden_caller();
  hidden_leaf(70000);
  free(block);
  return 0;
}
