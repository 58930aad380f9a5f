// massif: --time-unit=B --detailed-freq=1 --threshold=0
// libc's own blocks have libc's frames, and its buffers are freed at exit.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  char *line = NULL, *title = strdup("first line");
  size_t room = 0;
  FILE* source = fopen("stdio.c", "r");
  printf("%s: %zd\n", title, getline(&line, &room, source));
  fclose(source);
  free(line);
  free(title);
  return 0;
}
