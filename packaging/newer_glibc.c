// What glibc 2.28 lacks, and the compiler's headers and the static libraries of a newer system use.
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// These have names of their own here, so that no header's declaration has to match.
#define DEFINE(result, name, parameters)          \
  result define_##name parameters __asm__(#name); \
  result define_##name parameters

char may_be_single_threaded __asm__("__libc_single_threaded") = 0;

static int stat_at(int folder, const char* path, void* status, int flags) {
  return (int)syscall(SYS_newfstatat, folder, path, status, flags);
}

DEFINE(int, stat, (const char* path, void* status)) { return stat_at(AT_FDCWD, path, status, 0); }
DEFINE(int, stat64, (const char* path, void* status)) { return define_stat(path, status); }
DEFINE(int, lstat, (const char* path, void* status)) {
  return stat_at(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
DEFINE(int, lstat64, (const char* path, void* status)) { return define_lstat(path, status); }
DEFINE(int, fstat, (int file, void* status)) { return (int)syscall(SYS_fstat, file, status); }
DEFINE(int, fstat64, (int file, void* status)) { return define_fstat(file, status); }

DEFINE(uint32_t, arc4random, (void)) {
  uint32_t number = 0;
  if (getrandom(&number, sizeof number, 0) != sizeof number) abort();
  return number;
}

// The caller checks its own clock afterwards, so it does not matter if the other one is set.
DEFINE(int, pthread_cond_clockwait,
       (pthread_cond_t * condition, pthread_mutex_t* mutex, clockid_t clock,
        const struct timespec* end)) {
  struct timespec now;
  struct timespec real;
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &real);
  const long nanoseconds = real.tv_nsec + end->tv_nsec - now.tv_nsec + 1000000000;
  real.tv_sec += end->tv_sec - now.tv_sec - 1 + nanoseconds / 1000000000;
  real.tv_nsec = nanoseconds % 1000000000;
  return pthread_cond_timedwait(condition, mutex, &real);
}

// For libgcc's unwinder, which reads only the last of these members of struct dl_find_object.
struct found_object {
  uintptr_t address;
  void* start;
  void* end;
  void* map;
  uintptr_t unwind_header;
};

static int holds_address(struct dl_phdr_info* object, size_t size, void* data) {
  (void)size;
  struct found_object* const found = data;
  int holds = 0;
  found->unwind_header = 0;
  for (int index = 0; index < object->dlpi_phnum; ++index) {
    const ElfW(Phdr)* const segment = &object->dlpi_phdr[index];
    const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_GNU_EH_FRAME) found->unwind_header = start;
    holds |= segment->p_type == PT_LOAD && found->address - start < segment->p_memsz;
  }
  return holds;
}

DEFINE(int, _dl_find_object, (uintptr_t address, struct found_object* found)) {
  found->address = address;
  return dl_iterate_phdr(holds_address, found) != 0 ? 0 : -1;
}
