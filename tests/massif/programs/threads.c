// massif: --time-unit=B --detailed-freq=1 --threshold=5 --depth=3
// Threads share one tree. Each runs alone, so the order is fixed.
#include <pthread.h>
#include <stdlib.h>

static void* fill(size_t n) { return malloc(n); }
static void* work(void* size) {
  free(fill(3000));
  return fill((size_t)size);
}

int main(void) {
  void* kept[3];
  for (size_t i = 0; i < 3; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, (void*)(40000 * (i + 1)));
    pthread_join(thread, &kept[i]);
  }
  for (int i = 0; i < 3; i++) free(kept[i]);
  return 0;
}
