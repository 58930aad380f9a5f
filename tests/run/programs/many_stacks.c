// Allocates from 2^17 distinct stacks, whose outer frames differ.
#include <stdlib.h>

void* volatile kept;
volatile int calls;

__attribute__((noinline)) void leaf(void) { free(kept = malloc(8)); }

__attribute__((noinline)) void padding(int depth) {
  depth == 0 ? leaf() : padding(depth - 1);
  ++calls;
}

__attribute__((noinline)) void branch(int depth) {
  if (depth == 0) {
    padding(20);
  } else {
    branch(depth - 1);
    ++calls;
    branch(depth - 1);
  }
  ++calls;
}

int main(void) {
  branch(17);
  return 0;
}
