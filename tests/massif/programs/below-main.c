// massif: --time-unit=B --show-below-main=yes --depth=4
// The depth stops at _start, past which Massif shows junk.
#include <stdlib.h>

int main(void) {
  free(malloc(100));
  return 0;
}
