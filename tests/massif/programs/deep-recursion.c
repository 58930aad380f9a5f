// massif: --time-unit=B --depth=200 --threshold=0 --alloc-fn=wrap
// Forty frames of a wrapper come off before the depth counts.
#include <stdlib.h>

static void* wrap(int n, size_t size) { return n == 0 ? malloc(size) : wrap(n - 1, size); }
static void* descend(int n, size_t size) { return n == 0 ? wrap(40, size) : descend(n - 1, size); }

int main(void) {
  void* shallow = descend(150, 1000);
  void* exact = descend(198, 2000);
  void* deep = descend(5000, 4000);
  free(shallow);
  free(exact);
  free(deep);
  return 0;
}
