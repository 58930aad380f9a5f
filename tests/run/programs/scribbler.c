// Usage: scribbler SEED. Allocates, writes rubbish over its own ledger, and exits.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void* volatile kept;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  srand(atoi(argv[1]));
  for (int i = 0; i < 300; i++) kept = i % 3 ? malloc(i) : realloc(kept, i + 1);

  static char line[1000];
  uint32_t* mappings[200];
  int count = 0;
  FILE* maps = fopen("/proc/self/maps", "r");
  while (count < 200 && fgets(line, sizeof line, maps) != NULL) {
    if (strstr(line, " rw-s ") != NULL) mappings[count++] = (uint32_t*)strtoul(line, NULL, 16);
  }
  if (count == 0) return 1;
  for (int hits = 1 + rand() % 60; hits > 0; hits--) {
    const uint32_t values[] = {0, 1, (uint32_t)rand() % 100, (uint32_t)rand(), UINT32_MAX};
    mappings[rand() % count][rand() % 200] = values[rand() % 5];
  }
  syscall(SYS_exit_group, 0);
}
