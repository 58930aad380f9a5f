// An operator new that cannot be met calls the new_handler, which frees a
// reserve; the next attempt throws through the allocator. The program goes on.
// build: -std=c++17
// expect: peak-in fallback_buffer 600000
// expect: peak-in aligned_tiles 4096
// expect: stdout handler ran 1, caught 1, nothrow null 1
// expect: exit 0
#include <cstddef>
#include <cstdio>
#include <new>

struct alignas(256) Tile {
  char bytes[256];
};

volatile std::size_t impossible = std::size_t{1} << 60;
char* volatile reserve, * volatile buffer;
Tile* volatile tiles;
int handler_runs;

__attribute__((noinline)) void fallback_buffer() { buffer = new char[600000]; }
__attribute__((noinline)) void aligned_tiles() { tiles = new Tile[16]; }

static void release_reserve() {
  handler_runs++;
  delete[] reserve;
  std::set_new_handler(nullptr);
}

int main() {
  reserve = new char[50000];
  std::set_new_handler(release_reserve);
  int caught = 0;
  try {
    buffer = new char[impossible];
  } catch (const std::bad_alloc&) {
    caught = 1;
  }
  buffer = new (std::nothrow) char[impossible];
  const int null = buffer == nullptr;

  aligned_tiles();
  fallback_buffer();
  delete[] buffer;
  delete[] tiles;
  std::printf("handler ran %d, caught %d, nothrow null %d\n", handler_runs, caught, null);
}
