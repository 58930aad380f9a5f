// Three workers are each process 1 of a pid namespace. With "in-turn", each ends before the next
// starts. With "at-once", all start before any ends, and with "killed" they then crash.
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int started[2];
static int may_end[2];

static void job(size_t bytes, const char* mode) {
  free(malloc(bytes));
  char byte = 0;
  close(may_end[1]);
  if (write(started[1], &byte, 1) != 1) abort();
  if (strcmp(mode, "in-turn") != 0 && read(may_end[0], &byte, 1) != 0) abort();
  if (strcmp(mode, "killed") == 0) __builtin_trap();
  exit(0);
}

static void start_worker(size_t bytes, const char* mode) {
  if (fork() != 0) return;
  if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0) abort();
  if (fork() == 0) job(bytes, mode);
  close(may_end[1]);
  wait(NULL);
  _exit(0);
}

int main(int argc, char** argv) {
  const struct rlimit no_core = {0, 0};
  if (argc != 2 || pipe(started) != 0 || pipe(may_end) != 0) return 1;
  if (setrlimit(RLIMIT_CORE, &no_core) != 0) return 1;
  for (size_t bytes = 510000; bytes <= 530000; bytes += 10000) {
    start_worker(bytes, argv[1]);
    char byte = 0;
    if (read(started[0], &byte, 1) != 1) return 1;
    if (strcmp(argv[1], "in-turn") == 0) wait(NULL);
  }
  close(may_end[1]);
  while (wait(NULL) > 0) {
  }
  return 0;
}
