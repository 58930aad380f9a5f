// Usage: raw_calls STEP... Each step starts, ends or awaits a process in one way.
//   call:X uses libc's syscall(), own:X a syscall instruction of this program's.
// After a step that makes a child, the child takes the steps up to "--", and the parent the rest.
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_fork
#define SYS_fork SYS_clone
#endif

static char* self;
static pid_t first_pid;
static void* volatile block;
static char stack[1 << 16];

static long own_call(long number, long a, long b, long c, long d, long e) {
#ifdef __aarch64__
  register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x8 __asm__("x8") = number;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x8) : "memory");
  return x0;
#else
  register long r10 __asm__("r10") = d;
  register long r8 __asm__("r8") = e;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8)
                   : "rcx", "r11", "memory");
  return number;
#endif
}

static long call(const char* step, long number, long a, long b, long c, long d, long e) {
  return step[0] == 'o' ? own_call(number, a, b, c, d, e) : syscall(number, a, b, c, d, e);
}

static int is(const char* step, const char* name) {
  const char* colon = strchr(step, ':');
  return strcmp(colon == NULL ? step : colon + 1, name) == 0;
}

static void take_step(const char* step) {
  char* command[] = {self, "leak", NULL};
  char* empty[] = {NULL};
  siginfo_t info;
  if (is(step, "leak")) block = malloc(777);
  if (is(step, "execve")) call(step, SYS_execve, (long)self, (long)command, (long)empty, 0, 0);
  if (is(step, "keeping")) call(step, SYS_execve, (long)self, (long)command, (long)environ, 0, 0);
  if (is(step, "execveat")) {
    call(step, SYS_execveat, open(self, O_PATH), (long)"", (long)command, (long)empty,
         AT_EMPTY_PATH);
  }
  if (is(step, "exit_group")) call(step, SYS_exit_group, 7, 0, 0, 0, 0);
  if (is(step, "exit")) call(step, SYS_exit, 7, 0, 0, 0, 0);
  if (is(step, "die")) raise(SIGKILL);
  if (is(step, "wait4")) call(step, SYS_wait4, -1, 0, 0, 0, 0);
  if (is(step, "waitid")) call(step, SYS_waitid, P_ALL, 0, (long)&info, WEXITED, 0);
  if (is(step, "wait")) wait(NULL);
  if (is(step, "libc_waitid")) waitid(P_ALL, 0, NULL, WEXITED);
  if (is(step, "peek")) waitid(P_ALL, 0, &info, WEXITED | WNOWAIT);
  if (is(step, "ignore")) signal(SIGCHLD, SIG_IGN);
  if (is(step, "system")) system("exec ./prog die");
  if (is(step, "popen")) pclose(popen("exec ./prog die", "r"));
  if (is(step, "deny_writable_code") && prctl(65, 1, 0, 0, 0) != 0) _exit(77);
  if (is(step, "libc_exec")) execv(self, command);
}

static int take_steps(void* first) {
  for (char** step = first; *step != NULL && !is(*step, "--"); ++step) {
    if (is(*step, "outlive")) {
      while (getppid() == first_pid) usleep(1000);
    } else if (is(*step, "clone")) {
      clone(take_steps, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, step + 1);
    } else if (is(*step, "fork")) {
      if ((**step == 'f' ? fork() : call(*step, SYS_fork, SIGCHLD, 0, 0, 0, 0)) == 0) {
        _exit(take_steps(step + 1));
      }
    } else {
      take_step(*step);
    }
    if (!is(*step, "clone") && !is(*step, "fork")) continue;
    while (step[1] != NULL && !is(*step, "--")) ++step;
  }
  return 0;
}

int main(int argc, char** argv) {
  (void)argc;
  self = argv[0];
  first_pid = getpid();
  return take_steps(argv + 1);
}
