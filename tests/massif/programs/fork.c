// massif: --time-unit=B --threshold=0 --detailed-freq=2
// Both processes write the same file, and the parent ends last.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
  void* shared = malloc(1000);
  if (fork() == 0) {
    free(malloc(50000));
    _exit(0);
  }
  wait(NULL);
  free(malloc(2000));
  free(shared);
  return 0;
}
