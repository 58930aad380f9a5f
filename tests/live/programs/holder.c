// Obeys its arguments in turn. Sizes are in MiB, and every page is touched.
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB (1L << 20)

void* touched(void* memory, long bytes) { return memset(memory, 1, bytes); }
void large_block(long size) { touched(malloc(size * MIB), size * MIB); }
void later_block(long size) { touched(malloc(size * MIB), size * MIB); }
void* untouched_block(long size) { return calloc(size, MIB); }

void small_blocks(long size) {
  for (long bytes = 0; bytes < size * MIB; bytes += 256) touched(malloc(248), 248);
}

// Frees seven blocks of each eight, and then needs as much again in blocks too large for the gaps.
void fragments(long size) {
  const long count = size * MIB / 2 / 1024;
  void** blocks = malloc(count * sizeof *blocks);
  for (long index = 0; index < count; ++index) blocks[index] = touched(malloc(1016), 1016);
  for (long index = 0; index < count; ++index) {
    if (index % 8 != 7) free(blocks[index]);
  }
  for (long bytes = 0; bytes < size * MIB / 2; bytes += 16384) touched(malloc(16376), 16376);
}

void mapping(long size, int sharing) {
  touched(mmap(0, size * MIB, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0), size * MIB);
}

// Splits the block's mapping as numpy does, and then in every other way.
void advised_block(long size) {
  char* const block = touched(malloc(size * MIB), size * MIB);
  char* const page = block + 4096 - (unsigned long)block % 4096;
  madvise(page, size * MIB - 8192, MADV_HUGEPAGE);
  if (mprotect(page + size / 4 * MIB, size / 4 * MIB, PROT_READ) != 0) exit(9);
  if (madvise(page + size / 2 * MIB, size / 4 * MIB, MADV_DONTDUMP) != 0) exit(9);
  mlock(page + MIB, 4096);
}

// In a thread's arena, where a freed block is kept for reuse.
void* advising_thread(void* size) {
  mallopt(M_MMAP_THRESHOLD, 32 * MIB);
  void* const freed = touched(malloc(*(long*)size * MIB), *(long*)size * MIB);
  advised_block(*(long*)size);
  free(freed);
  return 0;
}

void advised_in_thread(long size) {
  pthread_t thread;
  pthread_create(&thread, 0, advising_thread, &size);
  pthread_join(thread, 0);
  usleep(300000);  // So that a sample falls between this free and the next step.
}

void* filling_thread(void* size) {
  small_blocks(*(long*)size);
  return 0;
}

void small_in_thread(long size) {
  pthread_t thread;
  pthread_create(&thread, 0, filling_thread, &size);
  pthread_join(thread, 0);
}

void spike(long size) { free(touched(malloc(size * MIB), size * MIB)); }

void file(long size) {
  const int fd = open("data", O_RDWR | O_CREAT, 0600);
  if (ftruncate(fd, size * MIB) != 0) exit(9);
  touched(mmap(0, size * MIB, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), size * MIB);
}

pthread_barrier_t all_started;

void* idle_thread(void* unused) {
  char on_stack[MIB];
  touched(on_stack, MIB);
  small_blocks(2);
  pthread_barrier_wait(&all_started);
  for (;;) pause();
  return unused;
}

void* busy_thread(void* unused) {
  void* blocks[64] = {0};
  for (unsigned step = 0;; ++step) {
    free(blocks[step % 64]);
    blocks[step % 64] = step % 3 == 0 ? calloc(1, 1000) : malloc(1000);
  }
  return unused;
}

void threads(long count, void* (*run)(void*)) {
  pthread_barrier_init(&all_started, 0, count + 1);
  for (pthread_t thread; count > 0; --count) pthread_create(&thread, 0, run, 0);
  if (run == idle_thread) pthread_barrier_wait(&all_started);
}

void in_child(long bytes, int signal) {
  if (fork() == 0) {
    touched(malloc(bytes), 1);
    if (signal != 0) raise(signal);
    _exit(7);
  }
  wait(0);
}

// Writes its pid to at-N, and waits for go-N.
void stop_at(long number) {
  char name[32];
  char pid[16];
  sprintf(name, "at-%ld", number);
  const int fd = creat("at", 0600);
  if (write(fd, pid, sprintf(pid, "%d", getpid())) < 0 || rename("at", name) != 0) exit(9);
  sprintf(name, "go-%ld", number);
  // If a test has failed, its folder is gone.
  while (access(name, F_OK) != 0 && access("holder", F_OK) == 0) usleep(2000);
}

void* obey(void* steps) {
  for (char** step = steps; step[0] != 0 && step[1] != 0; step += 2) {
    const long number = atol(step[1]);
#define ON(word) if (strcmp(step[0], word) == 0)
    ON("hand-over") {
      pthread_t thread;
      pthread_create(&thread, 0, obey, step + 2);
      pthread_exit(0);
    }
    ON("sleep") usleep(number * 1000);
    ON("large") large_block(number);
    ON("later") later_block(number);
    ON("untouched") untouched_block(number);
    ON("small") small_blocks(number);
    ON("fragments") fragments(number);
    ON("mapping") mapping(number, MAP_PRIVATE);
    ON("shared") mapping(number, MAP_SHARED);
    ON("advised") advised_block(number);
    ON("advised-in-thread") advised_in_thread(number);
    ON("small-in-thread") small_in_thread(number);
    ON("spike") spike(number);
    ON("file") file(number);
    ON("threads") threads(number, idle_thread);
    ON("busy") threads(number, busy_thread);
    ON("child") in_child(number * MIB, 0);
    ON("killed-child") in_child(number * MIB, SIGKILL);
    ON("children") for (long child = 1; child <= number; ++child) in_child(child * 8, 0);
    ON("stop") stop_at(number);
    ON("exit") exit(number);
  }
  return 0;
}

int main(int count, char** words) { return count == 0 || obey(words + 1) != 0; }
