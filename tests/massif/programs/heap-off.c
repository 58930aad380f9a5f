// massif: --time-unit=B --heap=no --detailed-freq=1
#include <stdlib.h>

int main(void) {
  free(malloc(1000));
  return 3;
}
