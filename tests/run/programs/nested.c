// Allocates three calls deep, by two ways.
#include <stdlib.h>

void* volatile kept;

__attribute__((noinline)) void inner(void) { kept = malloc(100); }

__attribute__((noinline)) void middle(void) {
  volatile char room[200];
  room[0] = 1;
  inner();
  kept = room[0] ? kept : NULL;
}

int main(void) {
  middle();
  inner();
  return kept == NULL;
}
