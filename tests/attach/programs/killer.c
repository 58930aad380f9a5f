// Preloaded into cairn: kills it just before its Nth change to another process, where N is KILL_AT.
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void count_step(void) {
  static long steps = 0;
  if (++steps == atol(getenv("KILL_AT"))) raise(SIGKILL);
}

long ptrace(int request, pid_t thread, void* address, void* data) {
  count_step();
  return syscall(SYS_ptrace, request, thread, address, data);
}

ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
  count_step();
  return syscall(SYS_pwrite64, file, bytes, count, offset);
}
