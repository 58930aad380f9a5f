// Nothing is allocated in main. Blocks come from a preinit function, from a
// library's constructor (both run before a preloaded library's own), from an
// atexit handler, and last from the library's destructor, where the peak is.
// lib: libearly.so -DLIBRARY
// build: -L. -learly -Wl,-rpath,$ORIGIN
// expect: peak-in before_everything 11000
// expect: peak-in library_starts 22000
// expect: peak-in exit_handler 33000
// expect: peak-in library_ends 440000
// expect: exit 0
#include <stdlib.h>

int library_is_ready(void);

#ifdef LIBRARY

static void* volatile first, * volatile last;

__attribute__((constructor, noinline)) void library_starts(void) { first = malloc(22000); }
__attribute__((destructor, noinline)) void library_ends(void) {
  last = malloc(440000);
  free(last);
}
int library_is_ready(void) { return first != NULL; }

#else

void* volatile early, * volatile late;

__attribute__((noinline)) void before_everything(void) { early = malloc(11000); }
__attribute__((noinline)) void exit_handler(void) { late = malloc(33000); }
__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = before_everything;

int main(void) { return atexit(exit_handler) != 0 || !library_is_ready(); }

#endif
