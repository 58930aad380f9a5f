// massif: --time-unit=B --threshold=0
// A stack passes through libc's frames.
#include <stdlib.h>

static void* block;
static int compare(const void* a, const void* b) {
  if (!block) block = malloc(1000);
  return *(const int*)a - *(const int*)b;
}

int main(void) {
  int numbers[] = {3, 1, 2};
  qsort(numbers, 3, sizeof *numbers, compare);
  free(block);
  return 0;
}
