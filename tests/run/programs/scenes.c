// Usage: scenes NAME. Small programs with known answers.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED __attribute__((noinline)) static

void* volatile kept;

NAMED void temporary(void) { free(malloc(24)); }
NAMED void overlapping(void) {
  void* older = kept;
  kept = malloc(40);
  free(older);
}
static void lifetimes(void) {
  for (int i = 0; i < 1000; i++) temporary();
  for (int i = 0; i < 1000; i++) overlapping();
}

NAMED void spike(size_t size) { free(malloc(size)); }
static void spikes(void) {
  for (int round = 1; round <= 5; round++) {
    for (int i = 0; i < 200000; i++) free(malloc(5000));
    spike(round == 3 ? 900000 : 100000 * round);
  }
  for (int i = 0; i < 200000; i++) free(malloc(5000));
}

static void plateau(void) {
  kept = malloc(1000000);
  usleep(150000);
  free(kept);
  usleep(150000);
}

NAMED void huge(void) { kept = malloc((size_t)5 << 30); }
static void over_4_gib(void) {
  huge();
  if (kept == NULL) exit(77);
  free(kept);
}

// Each of four threads holds 1000 blocks of 1000 bytes, all at once, and churns before and after.
static pthread_barrier_t barrier;
NAMED void hold(void* volatile* blocks) {
  for (int i = 0; i < 1000; i++) blocks[i] = malloc(1000);
}
static void* peak_thread(void* unused) {
  void* volatile blocks[1000];
  for (int round = 0; round < 50; round++) {
    for (int i = 0; i < 2000; i++) temporary();
    hold(blocks);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 1000; i++) free(blocks[i]);
  }
  return unused;
}
static void run_threads(void* (*body)(void*), int count) {
  pthread_t threads[2000];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 65536);
  pthread_barrier_init(&barrier, NULL, count);
  for (int i = 0; i < count; i++) {
    if (pthread_create(&threads[i], &small, body, NULL) != 0) exit(1);
  }
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}
static void shared_peak(void) { run_threads(peak_thread, 4); }

static pthread_key_t key;
NAMED void in_destructor(void* block) {
  free(block);
  kept = malloc(11);
}
NAMED void* brief_thread(void* unused) {
  pthread_setspecific(key, malloc(100));
  pthread_barrier_wait(&barrier);
  return unused;
}
static void many_threads(void) {
  pthread_key_create(&key, in_destructor);
  run_threads(brief_thread, 2000);
  for (int i = 0; i < 500; i++) run_threads(brief_thread, 2);
}

// Each node has a stack of its own.
NAMED void grow(int depth) {
  kept = malloc(16);
  if (depth > 1) grow(depth - 1);
  if (depth > 1) grow(depth - 1);
  kept = NULL;
}
static void tree(void) { grow(17); }

NAMED void inherited(void) { kept = malloc(30000); }
NAMED void in_child(void) { kept = malloc(500); }
static void fork_by(pid_t (*start)(void)) {
  inherited();
  void* block = kept;
  if (start() == 0) {
    in_child();
    free(block);
    _exit(7);
  }
  wait(NULL);
}
static pid_t raw_fork(void) { return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0); }
static void plain_fork(void) { fork_by(fork); }
static void bare_fork(void) { fork_by(raw_fork); }

// Children free every block that other threads had published by the instant of the fork.
static _Atomic(void*) published[64];
static atomic_int is_over;
NAMED void* publish(void* unused) {
  for (unsigned i = 0; !is_over; i++)
    free(atomic_exchange(&published[i % 64], malloc(16 + i % 99)));
  return unused;
}
static void busy_fork(void) {
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, publish, NULL);
  for (int round = 0; round < 40; round++) {
    if (fork() == 0) {
      for (int i = 0; i < 64; i++) free(published[i]);
      _exit(0);
    }
    wait(NULL);
  }
  is_over = 1;
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}

static void fills_address_space(void) {
  long blocks = 0;
  while ((kept = malloc(1000)) != NULL) blocks++;
  if (blocks < 1000 || write(STDOUT_FILENO, "survived\n", 9) != 9) exit(1);
}

int main(int argc, char** argv) {
#define SCENE(name) \
  if (argc > 1 && strcmp(argv[1], #name) == 0) return name(), 0
  SCENE(lifetimes);
  SCENE(spikes);
  SCENE(plateau);
  SCENE(over_4_gib);
  SCENE(shared_peak);
  SCENE(many_threads);
  SCENE(tree);
  SCENE(plain_fork);
  SCENE(bare_fork);
  SCENE(busy_fork);
  SCENE(fills_address_space);
  return 2;
}
