// Counts each SIGINT and SIGUSR1, and on SIGTERM prints the counts. It creates ./ready first, and
// adds a line to ./seen for each one.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGINT);
  sigaddset(&wanted, SIGUSR1);
  sigaddset(&wanted, SIGTERM);
  sigprocmask(SIG_BLOCK, &wanted, NULL);
  const int seen = open("seen", O_WRONLY | O_CREAT, 0600);
  close(open("ready", O_WRONLY | O_CREAT, 0600));
  int interrupts = 0, others = 0;
  for (int signal; (signal = sigwaitinfo(&wanted, NULL)) != SIGTERM;) {
    interrupts += signal == SIGINT;
    others += signal == SIGUSR1;
    if (signal > 0 && write(seen, "\n", 1) != 1) return 1;
  }
  printf("SIGINT %d SIGUSR1 %d\n", interrupts, others);
  return 0;
}
