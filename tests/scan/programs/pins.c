// Usage: pins trim|free [thread]. Frees 40 MB, but for one small block on most pages. Then it
// prints the bytes that a trim gives back, or that freeing the small blocks does after one. With
// `exit` it does neither.
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kLarge = 40000, kEvery = 16 };
static void* large[kLarge];
static void* small[kLarge / kEvery];

__attribute__((noinline)) static void* make_small(void) { return memset(malloc(50), 1, 50); }

static void* work(void* unused) {
  for (int index = 0; index < kLarge; ++index) {
    large[index] = memset(malloc(1000), 1, 1000);
    if (index % kEvery == kEvery - 1) small[index / kEvery] = make_small();
  }
  for (int index = 0; index < kLarge; ++index) free(large[index]);
  memset((void*)large, 0, sizeof large);
  return unused;
}

static long anonymous_bytes(void) {
  char line[256];
  long kilobytes = 0;
  FILE* const file = fopen("/proc/self/smaps_rollup", "r");
  while (fgets(line, sizeof line, file) != NULL) {
    if (strncmp(line, "Anonymous:", 10) == 0) kilobytes = strtol(line + 10, NULL, 10);
  }
  fclose(file);
  return kilobytes * 1024;
}

int main(int count, char** words) {
  pthread_t thread;
  if (count > 2) {
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
  } else {
    work(NULL);
  }
  if (strcmp(words[1], "exit") == 0) return 0;
  if (strcmp(words[1], "free") == 0) malloc_trim(0);
  const long before = anonymous_bytes();
  if (strcmp(words[1], "free") == 0) {
    // The last stays, so that a thread's heap cannot shrink at its end instead.
    for (int index = 0; index < kLarge / kEvery - 1; ++index) free(small[index]);
  }
  malloc_trim(0);
  printf("%ld\n", before - anonymous_bytes());
}
