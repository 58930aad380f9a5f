// Grows until the kernel ends it with SIGKILL, as the out-of-memory killer
// would. No handler or destructor runs, and this is the profile most wanted.
// build: -lrt
// expect: peak-in steady_index 80000
// expect: peak-in runaway_cache 5000000
// expect: exit 137
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void* volatile block;

__attribute__((noinline)) void steady_index(void) { block = malloc(80000); }
__attribute__((noinline)) void runaway_cache(void) { block = malloc(10000); }

int main(void) {
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  struct itimerspec at_once = {.it_value = {.tv_nsec = 1}};
  timer_t timer;
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) return 1;

  steady_index();
  for (int i = 0; i < 500; i++) runaway_cache();
  if (timer_settime(timer, 0, &at_once, NULL) != 0) return 2;
  for (;;) pause();
}
