// Nothing is freed, but as `grow` goes on, the rest falls under Massif's threshold: a whole line,
// a caller of a wrapper, a caller of a shared line, and one of the two things that a line
// allocates.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

void* volatile block;

struct Pair {
  std::string name;
  std::vector<char> data;
};

__attribute__((noinline)) void xmalloc(std::size_t size) { block = std::malloc(size); }
__attribute__((noinline)) void shared(std::size_t size) { block = std::malloc(size); }

__attribute__((noinline)) void table() { block = std::malloc(500'000); }
__attribute__((noinline)) void wrapped() { xmalloc(400'000); }
__attribute__((noinline)) void sharer() { shared(300'000); }
__attribute__((noinline)) void mixed() {
  block = new Pair{std::string(600'000, 'x'), std::vector<char>(3'000'000)};
}
__attribute__((noinline)) void grow() {
  xmalloc(500'000);
  shared(500'000);
}

int main() {
  std::puts("This makes the C library keep a buffer.");
  table();
  wrapped();
  sharer();
  mixed();
  for (int round = 0; round < 100; round++) grow();
}
