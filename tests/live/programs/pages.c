// Maps memory in the way that its argument names. Sizes are in pages.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096L
#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(9)))
#define MAP(at, bytes, flags) \
  (char*)mmap(at, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | (flags), -1, 0)

char* rounded_up(void) { return MAP(0, 10 * PAGE + 1, 0); }
char* holed(void) { return MAP(0, 100 * PAGE, 0); }
char* covered(void) { return MAP(0, 50 * PAGE, 0); }
char* covering(char* at) { return MAP(at, 7 * PAGE, MAP_FIXED); }
char* gone_in_parts(void) { return MAP(0, 30 * PAGE, 0); }
char* before_growing(void) { return MAP(0, 20 * PAGE, 0); }
char* grown(char* at) { return mremap(at, 20 * PAGE, 333 * PAGE, MREMAP_MAYMOVE); }
void* large_block(void) { return malloc(1000 * PAGE); }
void* small_block(void) { return malloc(10); }
void* moved_break(void) { return sbrk(64 * PAGE); }
void* attached(int id) { return shmat(id, 0, 0); }
void* detached(int id) { return shmat(id, 0, 0); }
long by_number(int file) {
  return syscall(SYS_mmap, 0L, 13 * PAGE, (long)PROT_READ, (long)MAP_PRIVATE, (long)file, PAGE);
}
void* loaded(void) { return dlopen("libm.so.6", RTLD_NOW); }
void* unloaded(void) { return dlopen("libresolv.so.2", RTLD_NOW); }

void each_kind(const char* program) {
  rounded_up();
  char* at = holed();
  munmap(at + 10 * PAGE, 5 * PAGE);
  munmap(at + 12 * PAGE, 8 * PAGE);
  munmap(at + 99 * PAGE, 1);
  covering(covered() + 3 * PAGE);
  at = gone_in_parts();
  for (int third = 1; third < 4; ++third) munmap(at + third % 3 * 10 * PAGE, 10 * PAGE);
  grown(before_growing());
  small_block();
  large_block();
  at = moved_break();
  CHECK(sbrk(-4 * PAGE) == at + 64 * PAGE && sbrk(0) == at + 60 * PAGE);
  const int id = shmget(IPC_PRIVATE, 17 * PAGE, 0600);
  attached(id);
  CHECK(shmdt(detached(id)) == 0 && shmctl(id, IPC_RMID, 0) == 0);
  const int file = open(program, O_RDONLY);
  char second_page[64];
  CHECK(pread(file, second_page, 64, PAGE) == 64);
  CHECK(memcmp((void*)by_number(file), second_page, 64) == 0);
  CHECK(loaded() && dlclose(unloaded()) == 0);

  errno = EDOM;
  CHECK(munmap(MAP(0, PAGE, 0), PAGE) == 0 && syscall(SYS_getpid) == getpid() && errno == EDOM);
  CHECK(MAP(0, 1L << 60, 0) == MAP_FAILED && errno == ENOMEM);
  CHECK(munmap(at + 1, PAGE) == -1 && errno == EINVAL);
  CHECK(sbrk(1L << 60) == (void*)-1 && errno == ENOMEM && sbrk(0) == at + 60 * PAGE);
  CHECK(syscall(SYS_close, -1) == -1 && errno == EBADF);
}

// Maps and unmaps at random in one reserved range.
void at_random(void) {
  const long pages = 20000;
  char* const base = MAP(0, pages * PAGE, 0);
  // Holes come last, or the recorder could be given one and the next step take it away.
  for (int step = 0; step < 30000; ++step) {
    char* at = base + rand() % (pages / 2 - 9) * PAGE;
    const long bytes = (1 + rand() % 9) * PAGE;
    CHECK(MAP(at, bytes, MAP_FIXED) == at);
  }
  for (int step = 0; step < 2000; ++step) {
    char* at = base + rand() % (pages - 9) * PAGE;
    munmap(at, (1 + rand() % 9) * PAGE);
  }
}

atomic_int is_done;

void map_in_handler(int signal) { munmap(MAP(0, signal * PAGE, 0), signal * PAGE); }

void* churn(void* unused) {
  while (!is_done) {
    // Each arena's heap grows and shrinks, under its lock.
    void* blocks[4];
    for (int index = 0; index < 4; ++index) blocks[index] = malloc(200000);
    for (int index = 0; index < 4; ++index) free(blocks[index]);
    munmap(mremap(MAP(0, 3 * PAGE, 0), 3 * PAGE, 9 * PAGE, MREMAP_MAYMOVE), 9 * PAGE);
  }
  return unused;
}

// Leaves the kernel's view in smaps.PID, and maps nothing after that.
void finish(void) {
  static char text[1 << 16];
  snprintf(text, sizeof text, "smaps.%d", getpid());
  const int out = creat(text, 0600);
  const int in = open("/proc/self/smaps", O_RDONLY);
  for (long got; (got = read(in, text, sizeof text)) > 0;) CHECK(write(out, text, got) == got);
  _exit(0);
}

void threads_and_forks(void) {
  holed();
  signal(SIGALRM, map_in_handler);
  pthread_t threads[3];
  for (int index = 0; index < 3; ++index) pthread_create(&threads[index], 0, churn, 0);
  sigset_t alarm;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  pthread_sigmask(SIG_BLOCK, &alarm, 0);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, 0);
  for (int child = 0; child < 20; ++child) {
    if (fork() == 0) {
      rounded_up();
      finish();
    }
    wait(0);
  }
  is_done = 1;
  for (int index = 0; index < 3; ++index) pthread_join(threads[index], 0);
}

int main(int count, char** words) {
  CHECK(count == 2);
  if (strcmp(words[1], "each-kind") == 0) each_kind(words[0]);
  if (strcmp(words[1], "at-random") == 0) at_random();
  if (strcmp(words[1], "threads-and-forks") == 0) threads_and_forks();
  finish();
}
