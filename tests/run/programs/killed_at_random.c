// Usage: killed_at_random THREADS MICROSECONDS
//
// Threads allocate and free blocks of 48 bytes until a timer sends SIGKILL. Before and after each
// call they count it in the file ./counts, so the truth is known to within the calls under way.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { SLOTS = 300 };

struct counts {
  volatile long mallocs_begun, mallocs_done, frees_begun, frees_done, padding[4];
};

__attribute__((noinline)) static void* work(void* argument) {
  struct counts* counts = argument;
  void* blocks[SLOTS] = {0};
  for (unsigned state = 1;; state = state * 1103515245 + 12345) {
    void** slot = &blocks[(state >> 16) % SLOTS];
    if (*slot == NULL) {
      counts->mallocs_begun++;
      *slot = malloc(48);
      counts->mallocs_done++;
    } else {
      counts->frees_begun++;
      free(*slot);
      *slot = NULL;
      counts->frees_done++;
    }
  }
  return NULL;
}

int main(int argc, char** argv) {
  const int file = open("counts", O_RDWR | O_CREAT | O_TRUNC, 0600);
  if (argc != 3 || ftruncate(file, 4096) != 0) return 2;
  struct counts* counts = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  const struct itimerspec soon = {.it_value = {.tv_nsec = atol(argv[2]) * 1000}};
  timer_t timer;
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) return 1;
  if (timer_settime(timer, 0, &soon, NULL) != 0) return 1;
  for (int i = 1; i < atoi(argv[1]); i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, &counts[i]);
  }
  work(&counts[0]);
}
