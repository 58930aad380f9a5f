// Prints what the wait functions give in the cases where a stand-in could differ from them.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t stolen;

static void reap_all(int signal) {
  const int saved = errno;
  (void)signal;
  while (waitpid(-1, NULL, WNOHANG) > 0) ++stolen;
  errno = saved;
}

// It exits once its parent is asleep, or pauses for good.
static pid_t start_child(int status) {
  const pid_t child = fork();
  if (child < 0) exit(98);
  if (child != 0) return child;
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/stat", getppid());
  for (char state = 'R'; state != 'S'; usleep(1000)) {
    FILE* stat = fopen(path, "r");
    if (fscanf(stat, "%*d %*s %c", &state) != 1) _exit(99);
    fclose(stat);
  }
  if (status < 0) {
    for (;;) pause();
  }
  _exit(status);
}

static void show(const char* what, pid_t wanted, int options, pid_t child) {
  int status = -1;
  errno = 0;
  const pid_t result = waitpid(wanted, &status, options);
  printf("%s: %d, status %#x, errno %d\n", what, result == child ? 1 : result, status, errno);
}

static void* wait_for_good(void* unused) {
  wait(NULL);
  return unused;
}

int main(void) {
  show("no child", -1, 0, -2);
  const pid_t child = start_child(-1);
  show("not yet", child, WNOHANG, child);
  show("bad option", child, WNOWAIT, child);
  kill(child, SIGSTOP);
  show("stopped", 0, WUNTRACED, child);
  kill(child, SIGCONT);
  show("continued", -getpgrp(), WCONTINUED, child);

  pthread_t thread;
  void* result = NULL;
  pthread_create(&thread, NULL, wait_for_good, NULL);
  pthread_cancel(thread);
  pthread_join(thread, &result);
  printf("cancelled: %d\n", result == PTHREAD_CANCELED);

  // The child that was continued may not yet have run, and so sent its SIGCHLD.
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap_all, .sa_flags = SA_NOCLDSTOP}, NULL);
  const pid_t awaited = start_child(3);
  show("under a handler", awaited, 0, awaited);
  printf("stolen: %d\n", stolen);
  start_child(4);
  show("interrupted", child, 0, child);
  printf("stolen: %d\n", stolen);

  signal(SIGCHLD, SIG_DFL);
  kill(child, SIGTERM);
  siginfo_t info;
  waitid(P_PID, child, &info, WEXITED | WNOWAIT);
  printf("peeked: %d %d\n", info.si_code, info.si_status);
  waitid(P_ALL, 0, &info, WEXITED);
  printf("reaped: %d %d %d\n", info.si_pid == child, info.si_code, info.si_status);
  struct rusage usage = {0};
  start_child(5);
  wait3(NULL, 0, &usage);
  printf("usage: %d\n", usage.ru_minflt > 0);
}
