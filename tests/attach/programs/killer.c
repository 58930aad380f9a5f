// Preloaded into cairn: kills it just before its Nth change to another process, where N is KILL_AT.
// With RAISE_IN_CALL, it instead sends a real-time signal to the thread that is about to make a
// call.
#define _GNU_SOURCE
#include <linux/ptrace.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void count_step(void) {
  static long steps = 0;
  const char* const last = getenv("KILL_AT");
  if (last != NULL && ++steps == atol(last)) raise(SIGKILL);
}

long ptrace(int request, pid_t thread, void* address, void* data) {
  count_step();
  static int masks = 0;
  if (request == PTRACE_SETSIGMASK && ++masks == 1 && getenv("RAISE_IN_CALL") != NULL)
    kill(thread, SIGRTMIN);
  return syscall(SYS_ptrace, request, thread, address, data);
}

ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
  count_step();
  return syscall(SYS_pwrite64, file, bytes, count, offset);
}
