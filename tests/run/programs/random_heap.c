// Usage: random_heap SEED STEPS THREADS
//
// Makes random heap calls from eight functions, and keeps its own counts. With several threads
// they take turns under a lock, so the order of the calls is still known. Prints, for each
// function: allocated bytes and blocks, then live ones at the peak, then at the end.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SITES = 8, SLOTS = 500, MOST_THREADS = 64 };

struct count {
  long bytes, blocks;
};
static struct count allocated[SITES], live[SITES], at_peak[SITES];
static long total, peak, steps_left;
static uint64_t state;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_started;
static struct {
  void* block;
  long size;
  int site;
} slots[SLOTS];

static uint64_t next_random(void) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return state >> 33;
}

#define SITE(n)                                                          \
  __attribute__((noinline)) static void* site##n(void* old, long size) { \
    void* volatile block = old != NULL ? realloc(old, size)              \
                           : (n) % 2   ? calloc(1, size)                 \
                                       : malloc(size);                     \
    return block;                                                        \
  }
SITE(0);
SITE(1);
SITE(2);
SITE(3);
SITE(4);
SITE(5);
SITE(6);
SITE(7);

static void* (*const sites[SITES])(void*, long) = {site0, site1, site2, site3,
                                                   site4, site5, site6, site7};

static void count(int site, long bytes, long blocks) {
  live[site].bytes += bytes;
  live[site].blocks += blocks;
  total += bytes;
}

static void step(void) {
  const int slot = (int)(next_random() % SLOTS);
  if (slots[slot].block != NULL) count(slots[slot].site, -slots[slot].size, -1);
  if (slots[slot].block != NULL && next_random() % 4 != 0) {
    free(slots[slot].block);
    slots[slot].block = NULL;
    return;
  }
  const int site = (int)(next_random() % SITES);
  const long size = 1 + (long)(next_random() % (1U << next_random() % 19));
  slots[slot].block = sites[site](slots[slot].block, size);
  slots[slot].size = size;
  slots[slot].site = site;
  allocated[site].bytes += size;
  allocated[site].blocks++;
  count(site, size, 1);
  if (total > peak) {
    peak = total;
    memcpy(at_peak, live, sizeof live);
  }
}

static void* work(void* unused) {
  pthread_barrier_wait(&all_started);
  for (int is_done = 0; !is_done;) {
    pthread_mutex_lock(&turn);
    is_done = steps_left-- <= 0;
    if (!is_done) step();
    pthread_mutex_unlock(&turn);
  }
  return unused;
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  state = strtoull(argv[1], NULL, 10);
  steps_left = atol(argv[2]);
  const int threads = atoi(argv[3]);
  pthread_t others[MOST_THREADS];
  pthread_barrier_init(&all_started, NULL, threads);
  for (int i = 1; i < threads; i++) pthread_create(&others[i], NULL, work, NULL);
  work(NULL);
  for (int i = 1; i < threads; i++) pthread_join(others[i], NULL);

  // Not printf, whose buffer might make a new peak.
  for (int site = 0; site < SITES; site++) {
    char line[200];
    const int length = snprintf(line, sizeof line, "%ld %ld %ld %ld %ld %ld\n",
                                allocated[site].bytes, allocated[site].blocks, at_peak[site].bytes,
                                at_peak[site].blocks, live[site].bytes, live[site].blocks);
    if (write(STDOUT_FILENO, line, length) != length) return 1;
  }
  return 0;
}
