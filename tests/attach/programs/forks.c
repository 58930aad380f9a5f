// A thread forks all the time, and each child needs the loader's lock. SIGTERM ends it, with 0
// unless a child has hung.
#define _GNU_SOURCE
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int is_over;

static int visit(struct dl_phdr_info* object, size_t size, void* data) {
  (void)object, (void)size, (void)data;
  return 0;
}

static void* keep_forking(void* unused) {
  for (int status = 0; !is_over;) {
    if (fork() == 0) {
      alarm(30);
      _exit(dl_iterate_phdr(visit, NULL));
    }
    if (wait(&status) < 0 || status != 0) _exit(3);
  }
  return unused;
}

int main(void) {
  sigset_t ending;
  sigemptyset(&ending);
  sigaddset(&ending, SIGTERM);
  sigprocmask(SIG_BLOCK, &ending, NULL);
  pthread_t forker;
  pthread_create(&forker, NULL, keep_forking, NULL);
  puts("ready");
  fflush(stdout);
  int signal = 0;
  sigwait(&ending, &signal);
  is_over = 1;
  return pthread_join(forker, NULL);
}
