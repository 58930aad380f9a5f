// Threads, a fork and a signal handler, whose support differs most between systems.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void* volatile kept;

static void* work(void* unused) {
  for (int count = 0; count < 10000; ++count) free(malloc(24));
  for (int count = 0; count < 100; ++count) kept = malloc(3000);
  return unused;
}

static void on_signal(int signal) { kept = malloc((size_t)signal * 10000); }

int main(int argc, char** argv) {
  pthread_t threads[4];
  for (int index = 0; index < 4; ++index) pthread_create(&threads[index], NULL, work, NULL);
  for (int index = 0; index < 4; ++index) pthread_join(threads[index], NULL);
  signal(SIGUSR1, on_signal);
  argc > 1 && argv[1][0] == '-' ? on_signal(SIGUSR1) : (void)raise(SIGUSR1);
  if (fork() == 0) {
    kept = malloc(70000);
    _exit(0);
  }
  int status = 1;
  wait(&status);
  kept = malloc(900000);
  return status;
}
