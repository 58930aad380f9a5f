// Usage: starter HOW PROGRAM. Starts PROGRAM with an empty environment, and returns its status.
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const char* how = argv[1];
  char** command = argv + 2;
  char* empty[] = {NULL};
  int status = 0;
  pid_t child = 0;
  if (strcmp(how, "keeping") != 0) clearenv();
  if (strcmp(how, "system") == 0) return WEXITSTATUS(system(command[0]));
  if (strcmp(how, "popen") == 0) return WEXITSTATUS(pclose(popen(command[0], "r")));
  if (strcmp(how, "fexecve") == 0) return fexecve(open(command[0], O_RDONLY), command, empty);
  if (strcmp(how, "execvp") == 0) return execvp(command[0], command);
  if (strcmp(how, "posix_spawn") == 0) {
    posix_spawn(&child, command[0], NULL, NULL, command, empty);
  } else if ((strcmp(how, "vfork") == 0 ? vfork() : fork()) == 0) {
    execv(command[0], command);
    _exit(127);
  }
  wait(&status);
  return WEXITSTATUS(status);
}
