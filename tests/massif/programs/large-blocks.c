// massif: --time-unit=B --detailed-freq=3 --peak-inaccuracy=0
// A block with a mapping to itself has the rest of its last page as slop.
#include <stdlib.h>

int main(void) {
  static const size_t sizes[] = {4194241, 4194304, 5000000, 8388544, 8388545, 300000001};
  void* blocks[6];
  for (int i = 0; i < 6; i++) blocks[i] = malloc(sizes[i]);
  blocks[2] = realloc(blocks[2], 5001152);
  blocks[2] = realloc(blocks[2], 5001153);
  blocks[3] = realloc(blocks[3], 100);
  for (int i = 0; i < 6; i++) free(blocks[i]);
  return 0;
}
