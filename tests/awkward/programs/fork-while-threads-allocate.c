// Forks while other threads are inside malloc and free. A lock copied in its
// held state hangs the child. The children leave through _exit.
// build: -pthread
// expect: peak-in child_block 4000000
// expect: peak-in parent_block 2000000
// expect: stdout 20 children finished
// expect: exit 0
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, CHILDREN = 20 };
atomic_int stop, started;
void* volatile block;

__attribute__((noinline)) void child_block(void) { block = malloc(4000000); }
__attribute__((noinline)) void parent_block(void) { block = malloc(2000000); }

static void* churn(void* unused) {
  started++;
  while (!stop) {
    for (int i = 0; i < 500; i++) {
      void* volatile small = malloc(16 + i);
      free(small);
    }
    usleep(50);
  }
  return unused;
}

int main(void) {
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++)
    if (pthread_create(&threads[i], NULL, churn, NULL) != 0) return 1;
  while (started < THREADS) usleep(100);

  int finished = 0;
  for (int i = 0; i < CHILDREN; i++) {
    pid_t child = fork();
    if (child == 0) {
      child_block();
      free(block);
      _exit(0);
    }
    int status;
    finished += waitpid(child, &status, 0) == child && status == 0;
  }
  stop = 1;
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  parent_block();
  free(block);
  printf("%d children finished\n", finished);
  return 0;
}
