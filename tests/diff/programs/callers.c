// Usage: callers THUMBNAIL_MIB FONT_MIB TEMPORARIES LEAKED_BYTES
// Two callers get their memory from one line, and two more through a function in between.
#include <stdlib.h>

void* volatile block;

__attribute__((noinline)) void buffer(size_t size) { block = malloc(size); }
__attribute__((noinline)) void thumbnails(size_t mebibytes) { buffer(mebibytes << 20); }
__attribute__((noinline)) void fonts(size_t mebibytes) { buffer(mebibytes << 20); }

__attribute__((noinline)) void page(size_t size) { block = malloc(size); }
__attribute__((noinline)) void cache(size_t size) { page(size); }
__attribute__((noinline)) void icons(size_t count) { cache(count << 16); }
__attribute__((noinline)) void glyphs(size_t count) { cache(count << 16); }

__attribute__((noinline)) void churn(int count) {
  for (int round = 0; round < count; round++) free(block = malloc(100));
}
__attribute__((noinline)) void forget(size_t size) { block = malloc(size); }

int main(int argc, char** argv) {
  if (argc < 5) return 2;
  churn(atoi(argv[3]));
  void* held[4];
  thumbnails(atoi(argv[1]));
  held[0] = block;
  fonts(atoi(argv[2]));
  held[1] = block;
  icons(atoi(argv[1]));
  held[2] = block;
  glyphs(atoi(argv[2]));
  held[3] = block;
  for (int index = 0; index < 4; index++) free(held[index]);
  forget(atoi(argv[4]));
  return 0;
}
