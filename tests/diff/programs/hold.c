// Usage: hold MIB [SIGNAL]. Holds that much, and raises the signal. Signal 0 stands for a run that
// is stopped from outside: it makes the file "holding", and waits.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void* volatile block;

int main(int argc, char** argv) {
  block = malloc((size_t)atoi(argv[1]) << 20);
  if (argc > 2 && atoi(argv[2]) == 0) {
    if (fopen("holding", "w") == NULL) return 2;
    sleep(60);
  }
  if (argc > 2) raise(atoi(argv[2]));
  free(block);
  return 0;
}
