// Usage: forking_server CHILDREN GENERATIONS THREADS
//
// A parent holds a block of 16 bytes from each of 4,096 stacks, in `cache`, and one of 100 for each
// child so far, in `session`. Child N frees N of the cached blocks, leaks 1,000 bytes in `serve`,
// and forks a line of descendants that each do the same. Meanwhile other threads keep replacing
// blocks in `busy`, and each child frees those that it finds.
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CACHED = 4096, SLOTS = 512 };

static void* cached[CACHED];
static int freed;
static void* slots[SLOTS];
static void* volatile leaked;

__attribute__((noinline)) static void* descend(int depth, unsigned path) {
  if (depth == 0) return malloc(16);
  void* block;
  if (path & 1) {
    block = descend(depth - 1, path >> 1);
    __asm__ volatile("nop");
  } else {
    block = descend(depth - 1, path >> 1);
    __asm__ volatile("nop; nop");
  }
  return block;
}

__attribute__((noinline)) void cache(void) {
  for (unsigned index = 0; index < CACHED; ++index) cached[index] = descend(12, index);
}

__attribute__((noinline)) void session(void) { leaked = malloc(100); }

__attribute__((noinline)) void serve(int frees) {
  while (frees-- > 0) free(cached[freed++ % CACHED]);
  leaked = malloc(1000);
}

__attribute__((noinline)) void* busy(void* unused) {
  for (unsigned next = 0;; ++next) {
    free(__atomic_exchange_n(&slots[next * 7 % SLOTS], descend(9, next), __ATOMIC_SEQ_CST));
  }
  return unused;
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  cache();
  for (int count = atoi(argv[3]); count > 0; --count) pthread_create(&(pthread_t){0}, 0, busy, 0);
  for (int child = 1; child <= atoi(argv[1]); ++child) {
    session();
    int generation = 0;
    while (generation < atoi(argv[2]) && fork() == 0) {
      ++generation;
      serve(child % 100);
      for (int slot = 0; slot < SLOTS; ++slot)
        free(__atomic_exchange_n(&slots[slot], 0, __ATOMIC_SEQ_CST));
    }
    wait(NULL);
    if (generation > 0) _exit(0);
  }
  return 0;
}
