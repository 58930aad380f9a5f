// A launcher chain in one process: an exec that fails, one that works, then
// one with an environment of its own making. The last program is the real one.
// build:
// expect: peak-in final_stage_table 640000
// expect: stdout STAGE=final
// expect: exit 7
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void* volatile block;

__attribute__((noinline)) void launcher_settings(void) { block = malloc(9000); }
__attribute__((noinline)) void final_stage_table(void) { block = malloc(640000); }

int main(int argc, char** argv) {
  if (argc == 1) {
    execl("./no-such-program", "no-such-program", (char*)NULL);
    launcher_settings();
    execl(argv[0], argv[0], "middle", (char*)NULL);
    return 1;
  }
  if (strcmp(argv[1], "middle") == 0) {
    char* arguments[] = {argv[0], "final", NULL};
    char* environment[] = {"STAGE=final", NULL};
    launcher_settings();
    execve(argv[0], arguments, environment);
    return 2;
  }
  final_stage_table();
  free(block);
  const char* stage = getenv("STAGE");
  printf("STAGE=%s\n", stage ? stage : "unset");
  return 7;
}
