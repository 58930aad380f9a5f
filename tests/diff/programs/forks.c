// Parent and child allocate at one line. The child leaves the block that it inherits, and with an
// argument its own smaller one too.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
  (void)argv;
  void* block = NULL;
  int is_child = 0;
  for (int round = 0; round < 2; ++round) {
    block = malloc(is_child ? 300 : 7000);
    if (is_child || fork() != 0) break;
    is_child = 1;
  }
  if (!is_child) wait(NULL);
  if (!is_child || argc == 1) free(block);
  return 0;
}
