// Every way realloc can go: from NULL, to size 0 (which frees), shrinking,
// growing, through reallocarray, and failing (which keeps the old block).
// A block that is resized belongs to the call that resized it.
// build: -fno-builtin
// expect: peak-in from_nothing 40000
// expect: peak-in emptied_again 100
// expect: peak-in survives_failure 60000
// expect: peak-in shrink_to_fit 5000
// expect: peak-in grow_array 900000
// expect: exit 0
#define _GNU_SOURCE
#include <stdlib.h>

volatile size_t impossible = (size_t)1 << 60;
void* volatile fresh, * volatile emptied, * volatile kept, * volatile shrunk, * volatile grown;

__attribute__((noinline)) void from_nothing(void) { fresh = realloc(NULL, 40000); }
__attribute__((noinline)) void emptied_again(void) {
  void* volatile large = malloc(70000);
  emptied = malloc(100);
  large = realloc(large, 0);
}
__attribute__((noinline)) void survives_failure(void) { kept = malloc(60000); }
__attribute__((noinline)) void shrink_to_fit(void) { shrunk = realloc(shrunk, 5000); }
__attribute__((noinline)) void grow_array(void) { grown = reallocarray(grown, 9000, 100); }

int main(void) {
  from_nothing();
  emptied_again();
  survives_failure();
  if (realloc(kept, impossible) || reallocarray(kept, impossible, 32)) return 1;
  shrunk = malloc(80000);
  shrink_to_fit();
  grown = malloc(64);
  grow_array();
  free(grown);
  return 0;
}
