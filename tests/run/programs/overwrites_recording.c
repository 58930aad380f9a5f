// Usage: overwrites_recording BYTE. Fills the start of each of the recording's mappings, and dies.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  char* begins[200];
  int count = 0;
  static char line[1000];
  FILE* maps = fopen("/proc/self/maps", "r");
  while (count < 200 && fgets(line, sizeof line, maps) != NULL) {
    if (strstr(line, " rw-s ") != NULL) begins[count++] = (char*)strtoul(line, NULL, 16);
  }
  usleep(20000);  // So that cairn usually has seen the ledger whole.
  for (int index = 0; index < count; ++index) memset(begins[index], atoi(argv[1]), 4096);
  raise(SIGKILL);
}
