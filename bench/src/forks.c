// Usage: forks CHILDREN. Holds blocks from 50,000 stacks, and forks children that exit at once.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void* volatile newest;
static volatile int turns;

// Each bit of `number` picks one of two calls, so every number has a stack of its own.
__attribute__((noinline)) static void allocate_from_stack(unsigned number, int bits) {
  if (bits == 0) {
    newest = malloc(16);
  } else if (number % 2 == 0) {
    allocate_from_stack(number / 2, bits - 1);
    turns += 1;
  } else {
    allocate_from_stack(number / 2, bits - 1);
    turns -= 1;
  }
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  for (unsigned number = 0; number < 50000; ++number) allocate_from_stack(number, 22);
  for (long left = atol(argv[1]); left > 0; --left) {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    if (child < 0 || waitpid(child, NULL, 0) != child) return 1;
  }
  return 0;
}
