// Usage: waits KIND. One thread, which waits in one kind of call or else computes, and says if it
// notices anything. SIGTERM or SIGRTMIN ends it, with 0 if it has not.
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { kLong = 3000, kTurns = 100000 };
typedef long Lanes __attribute__((vector_size(32)));

static volatile sig_atomic_t is_over;
static void on_term(int signal) { is_over = signal; }

// The sums stay in vector registers, and the copy below the stack pointer if there is a red zone.
__attribute__((noinline)) static int compute(void) {
  volatile Lanes step = {1, 2, 3, 4};
  volatile long copy = 5;
  Lanes sums = {0};
  for (int turn = 0; turn < kTurns; ++turn) sums += step;
  return sums[0] == kTurns && sums[3] == 4L * kTurns && copy == 5;
}

static int wait_in(const char* kind, int socket, int poller) {
  static struct epoll_event event;
  static sem_t never;
  struct timespec time = {kLong, 0};
  struct timeval short_time = {kLong, 0};
  char byte = 0;
  sigset_t other;
  sigemptyset(&other);
  sigaddset(&other, SIGUSR2);
  if (strcmp(kind, "nanosleep") == 0) return nanosleep(&time, NULL);
  if (strcmp(kind, "poll") == 0) return poll(NULL, 0, kLong * 1000);
  if (strcmp(kind, "select") == 0) return select(0, NULL, NULL, NULL, &short_time);
  if (strcmp(kind, "ppoll") == 0) return ppoll(NULL, 0, &time, &other);
  if (strcmp(kind, "epoll") == 0) return epoll_wait(poller, &event, 1, kLong * 1000);
  if (strcmp(kind, "sigtimedwait") == 0) return sigtimedwait(&other, NULL, &time);
  if (strcmp(kind, "semaphore") == 0) return sem_wait(&never);
  if (strcmp(kind, "recv") == 0)
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &short_time, sizeof short_time);
#ifdef __aarch64__
  // The kernel borrows x7 when it stops a thread for a system call.
  register long result __asm__("x0") = socket;
  register char* into __asm__("x1") = &byte;
  register long count __asm__("x2") = 1;
  register long kept __asm__("x7") = kTurns;
  register long number __asm__("x8") = SYS_read;
  __asm__ volatile("svc #0"
                   : "+r"(result), "+r"(kept)
                   : "r"(into), "r"(count), "r"(number)
                   : "memory");
  const long error = kept == kTurns ? -result : 0;
  errno = (int)error;
  return -1;
#else
  return (int)read(socket, &byte, 1);
#endif
}

int main(int argc, char** argv) {
  int ends[2];
  if (argc != 2 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return 2;
  const int poller = epoll_create1(0);
  sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_term}, NULL);
  sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = on_term}, NULL);
  puts("ready");
  fflush(stdout);
  const char* noticed = NULL;
  if (strcmp(argv[1], "compute") == 0) {
    errno = ENOTTY;
    while (!is_over && noticed == NULL) {
      if (!compute()) noticed = "a register or the stack";
      if (*(volatile int*)&errno != ENOTTY) noticed = "errno";
    }
  } else if (wait_in(argv[1], ends[0], poller) != -1 || errno != EINTR || !is_over) {
    noticed = "an early return";
  }
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  if (sigismember(&mask, SIGUSR2) || sigismember(&mask, SIGHUP)) noticed = "the signal mask";
  if (dup(0) != poller + 1) noticed = "a descriptor";
  if (noticed != NULL) fprintf(stderr, "%s noticed %s\n", argv[1], noticed);
  return noticed != NULL;
}
