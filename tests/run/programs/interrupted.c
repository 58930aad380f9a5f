// Usage: interrupted jump|allocate. A timer's handler keeps interrupting heap calls, and either
// jumps out of them or allocates. Prints how many blocks the handler allocated.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

static sigjmp_buf restart;
static volatile sig_atomic_t signals_seen;
static void* volatile kept;

static void jump_out(int signal) {
  ++signals_seen;
  siglongjmp(restart, signal);
}

// Its size has a list of its own in glibc's per-thread cache, so the interrupted call is safe.
__attribute__((noinline)) void allocate_in_handler(int signal) {
  (void)signal;
  ++signals_seen;
  free(kept = malloc(500));
}

__attribute__((noinline)) void afterwards(void) { kept = malloc(7000000); }

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  free(kept = malloc(500));
  free(kept = malloc(40));
  const int jumps = strcmp(argv[1], "jump") == 0;
  signal(SIGALRM, jumps ? jump_out : allocate_in_handler);
  if (sigsetjmp(restart, 1) == 0) {
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  }
  // A jump could corrupt glibc's lists, which a block with a mapping of its own is not on.
  while (signals_seen < 300) {
    void* volatile block = malloc(jumps ? 40 << 20 : 40);
    free(block);
  }
  signal(SIGALRM, SIG_IGN);
  afterwards();
  printf("%d\n", signals_seen);
  return 0;
}
