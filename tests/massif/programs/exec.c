// massif: --time-unit=B --trace-children=yes
// The new program starts a fresh profile, under the path that exec was given.
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
  free(malloc(argc == 1 ? 90000 : 4000));
  if (argc == 1) execl(argv[0], "another name", "again", NULL);
  return 0;
}
