// Starts as a daemon does: closes every descriptor above 2, reuses the numbers
// for a file of its own, leaves its directory and clears its environment. The
// profile must survive, and none of it may land in the program's file.
// build:
// expect: peak-in startup_settings 12000
// expect: peak-in connection_table 512000
// expect: stdout journal has 0 bytes
// expect: exit 0
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CONNECTIONS = 2000 };
void* volatile settings, * volatile connections[CONNECTIONS];

__attribute__((noinline)) void startup_settings(void) { settings = malloc(12000); }
__attribute__((noinline)) void connection_table(void) {
  for (int i = 0; i < CONNECTIONS; i++) connections[i] = malloc(256);
}

int main(void) {
  startup_settings();
  closefrom(3);
  int journal = open("journal", O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (journal < 0) return 1;
  for (int fd = journal + 1; fd < 256; fd++)
    if (dup2(journal, fd) != fd) return 2;
  if (chdir("/") != 0 || clearenv() != 0) return 3;

  connection_table();
  for (int i = 0; i < CONNECTIONS; i++) free(connections[i]);
  usleep(50000);

  struct stat about;
  if (fstat(journal, &about) != 0) return 4;
  printf("journal has %ld bytes\n", (long)about.st_size);
  return 0;
}
