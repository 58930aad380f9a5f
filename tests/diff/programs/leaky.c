// Holds ARGUMENT blocks of 1,000 bytes at once, and leaks 700 bytes and 50 bytes.
#include <signal.h>
#include <stdlib.h>

void* volatile blocks[10000];
void* volatile lost;

__attribute__((noinline)) void fill_cache(void) { lost = malloc(700); }
__attribute__((noinline)) void forget_name(void) { lost = malloc(50); }

__attribute__((noinline)) void work(int count) {
  for (int block = 0; block < count; block++) blocks[block] = malloc(1000);
  for (int block = 0; block < count; block++) free(blocks[block]);
}

int main(int argc, char** argv) {
  if (argc < 2) return 0;
  fill_cache();
  forget_name();
  work(atoi(argv[1]));
  if (argc > 2) raise(SIGKILL);
  return 0;
}
