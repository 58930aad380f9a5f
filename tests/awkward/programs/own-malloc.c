// The executable defines malloc itself, as one with jemalloc, tcmalloc or
// mimalloc linked in statically does. Its definitions win over a preloaded
// library's, and its own calls to them go through no table.
// build: -fno-builtin
// expect: peak-in build_dictionary 250000
// expect: peak-in copy_title 14
// expect: exit 0
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

enum { HEADER = 16 };
static _Alignas(HEADER) char arena[64 << 20];
static atomic_size_t used;
volatile size_t releases;

__attribute__((noinline)) void* malloc(size_t size) {
  if (size > sizeof arena) return NULL;
  size_t span = HEADER + (size + HEADER - 1) / HEADER * HEADER;
  size_t start = atomic_fetch_add(&used, span);
  if (start + span > sizeof arena) return NULL;
  memcpy(arena + start, &size, sizeof size);
  return arena + start + HEADER;
}

__attribute__((noinline)) void free(void* block) {
  if (block) releases++;
}

__attribute__((noinline)) void* calloc(size_t count, size_t size) {
  size_t total;
  return __builtin_mul_overflow(count, size, &total) ? NULL : malloc(total);  // Never reused.
}

__attribute__((noinline)) void* realloc(void* old, size_t size) {
  void* block = malloc(size);
  if (block && old) {
    size_t old_size;
    memcpy(&old_size, (char*)old - HEADER, sizeof old_size);
    memcpy(block, old, old_size < size ? old_size : size);
    free(old);
  }
  return block;
}

void* volatile words, * volatile counts, * volatile title;

__attribute__((noinline)) void build_dictionary(void) {
  words = malloc(200000);
  counts = calloc(500, 100);  // Calls malloc in turn: one block, not two.
}
__attribute__((noinline)) void copy_title(void) { title = strdup("a small title"); }

int main(void) {
  copy_title();
  build_dictionary();
  free(words);
  return 0;
}
