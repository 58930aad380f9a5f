// Makes 2^20 small blocks, each from a stack of its own, and one large block.
#include <stdlib.h>

void* volatile kept;

static void branch(int depth) {
  if (depth == 0) {
    kept = malloc(24);
    return;
  }
  branch(depth - 1);
  branch(depth - 1);
}

static void one_large(void) { kept = malloc(1000003); }

int main(void) {
  branch(20);
  one_large();
}
