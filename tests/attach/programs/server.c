// Usage: server MODE. On each SIGUSR1 it does its mode's work, and SIGTERM ends it with 0.
#define _GNU_SOURCE
#include <link.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void* volatile sink;
static void* cache[50];

static void kill_for(unsigned number) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}) != 0) {
    exit(2);
  }
}

__attribute__((noinline)) static void leak(void) { sink = malloc(1000); }

// The cache and the spike both hold more than the leak ever does.
__attribute__((noinline)) static void serve_requests(void) {
  sink = malloc(9000000);
  free(sink);
  for (int request = 0; request < 600; ++request) {
    free(cache[request % 50]);
    cache[request % 50] = malloc(50000);
    leak();
    usleep(100);
  }
}

__attribute__((noinline)) static void before_fork(void) { sink = malloc(333); }
__attribute__((noinline)) static void after_fork(void) { free(sink); }
__attribute__((noinline)) static void in_child(void) { sink = malloc(4444); }

static void fork_child(int does_stay) {
  const pid_t child = fork();
  if (child == 0) {
    in_child();
    if (!does_stay) exit(7);
    printf("done %d\n", getpid());
    fflush(stdout);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) pause();
  }
  if (!does_stay && waitpid(child, NULL, 0) == child) puts("done");
}

static int serve(struct dl_phdr_info* object, size_t size, void* mode) {
  (void)object, (void)size;
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigaddset(&signals, SIGTERM);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  puts("ready");
  for (int signal = 0;
       fflush(stdout) == 0 && sigwait(&signals, &signal) == 0 && signal == SIGUSR1;) {
    if (strncmp(mode, "fork", 4) == 0) {
      fork_child(strcmp(mode, "fork_and_stay") == 0);
      continue;
    }
    if (strcmp(mode, "exit") == 0) exit(5);
    if (strcmp(mode, "exec") == 0) execl("./prog", "./prog", "leak", NULL);
    serve_requests();
    puts("done");
  }
  return 1;
}

// As tcmalloc waits for its lock.
static void wait_for_lock(void) {
  static int lock;
  puts("ready");
  fflush(stdout);
  for (;;) syscall(SYS_futex, &lock, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){1000, 0});
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  pthread_atfork(before_fork, after_fork, after_fork);
  if (strcmp(argv[1], "on_lock") == 0) wait_for_lock();
  if (strcmp(argv[1], "traced") == 0 && ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0) return 2;
  if (strcmp(argv[1], "strict_filter") == 0) kill_for(SYS_memfd_create);
  if (strcmp(argv[1], "mild_filter") == 0) kill_for(SYS_getcwd);
  return !(strcmp(argv[1], "in_loader") == 0 ? dl_iterate_phdr(serve, argv[1])
                                             : serve(NULL, 0, argv[1]));
}
