// massif: --time-unit=B --detailed-freq=1000 --threshold=3
// compare: useful
// glibc frees its locale and time zone at exit.
#include <locale.h>
#include <stdlib.h>
#include <time.h>

int main(void) {
  time_t start = 0;
  setlocale(LC_CTYPE, "C.UTF-8");
  return localtime(&start) == NULL;
}
