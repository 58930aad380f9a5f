// `other` holds 100 MiB again and again. Halfway, `parse` holds 90 MiB for a moment, which no
// snapshot shows. `table` holds 1 MiB throughout.
#include <stdlib.h>

void* volatile block;

__attribute__((noinline)) void table(void) { block = malloc(1 << 20); }
__attribute__((noinline)) void parse(size_t size) { block = malloc(size); }
__attribute__((noinline)) void other(size_t size) { block = malloc(size); }

int main(void) {
  table();
  parse(1000);
  for (int round = 0; round < 5000; round++) {
    other(100 << 20);
    free(block);
    if (round == 2500) {
      parse(90 << 20);
      free(block);
    }
  }
  return 0;
}
