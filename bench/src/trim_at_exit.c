// A library to preload. At the program's end it writes to `given-back` the bytes that malloc_trim
// gives back, and those that a second gives back once the blocks of one caller are freed. BLAMED
// names that caller: an exported function, or the offset of a call in the program.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void __libc_free(void* block);

// One byte for each 16 of the main heap: whether a block of that caller's begins there.
enum { kSlots = 1 << 27, kDepth = 6 };
static char* is_blamed;
static char* heap;
static uintptr_t callers_begin;
static uintptr_t callers_end;

static char* slot_of(void* block) {
  const uintptr_t slot = ((uintptr_t)block - (uintptr_t)heap) / 16;
  return is_blamed != NULL && slot < kSlots ? &is_blamed[slot] : NULL;
}

static void* noted(void* block) {
  void* stack[kDepth];
  char* const slot = slot_of(block);
  for (int depth = slot == NULL ? 0 : backtrace(stack, kDepth); depth-- > 0;) {
    const uintptr_t call = (uintptr_t)stack[depth] - 1;
    if (call >= callers_begin && call < callers_end) *slot = 1;
  }
  return block;
}

static void* forgotten(void* block) {
  if (slot_of(block) != NULL) *slot_of(block) = 0;
  return block;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
void* malloc(size_t size) { return noted(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) { return noted(__libc_calloc(count, size)); }
void* realloc(void* block, size_t size) { return noted(__libc_realloc(forgotten(block), size)); }
void free(void* block) { __libc_free(forgotten(block)); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

__attribute__((constructor)) static void start(void) {
  const char* const blamed = getenv("BLAMED");
  void* const function = blamed == NULL ? NULL : dlsym(RTLD_DEFAULT, blamed);
  Dl_info info;
  const ElfW(Sym)* symbol = NULL;
  if (function != NULL && dladdr1(function, &info, (void**)&symbol, RTLD_DL_SYMENT) != 0) {
    callers_begin = (uintptr_t)function;
    callers_end = callers_begin + symbol->st_size;
  } else if (blamed != NULL) {
    callers_begin = _r_debug.r_map->l_addr + strtoul(blamed, NULL, 16);
    callers_end = callers_begin + 1;
  }
  void* first = NULL;
  backtrace(&first, 1);  // The first call allocates.
  heap = (char*)sbrk(0) - (1 << 20);
  is_blamed = mmap(NULL, kSlots, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static long anonymous_bytes(void) {
  char text[2048] = "";
  const int file = open("/proc/self/smaps_rollup", O_RDONLY);
  const char* const line =
      read(file, text, sizeof text - 1) > 0 ? strstr(text, "Anonymous:") : NULL;
  close(file);
  return line == NULL ? 0 : strtol(line + 10, NULL, 10) * 1024;
}

__attribute__((destructor)) static void measure(void) {
  const long before = anonymous_bytes();
  const long used_slots = ((char*)sbrk(0) - heap) / 16;
  malloc_trim(0);
  const long trimmed = anonymous_bytes();
  for (long slot = 0; slot < used_slots && slot < kSlots; ++slot) {
    if (is_blamed[slot] != 0) __libc_free(heap + slot * 16);
  }
  malloc_trim(0);
  dprintf(open("given-back", O_WRONLY | O_CREAT | O_TRUNC, 0600), "%ld %ld\n", before - trimmed,
          trimmed - anonymous_bytes());
  syscall(SYS_exit_group, 0);
}

void _exit(int status) {
  (void)status;
  measure();
  abort();
}
