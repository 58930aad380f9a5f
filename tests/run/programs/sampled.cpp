// Holds blocks of many sizes at once, and then frees most. With an argument, from that many
// threads.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>
#include <vector>

namespace {

template <class Allocate>
[[gnu::always_inline]] inline std::vector<void*> repeat(int count, const Allocate& allocate) {
  std::vector<void*> blocks(static_cast<std::size_t>(count));
  for (void*& block : blocks) block = allocate();
  return blocks;
}

}  // namespace

[[gnu::noinline]] void* tiny() { return std::malloc(24); }
[[gnu::noinline]] void* zeroed() { return std::calloc(10, 100); }
[[gnu::noinline]] void* object() { return new char[200]; }
[[gnu::noinline]] void* aligned() { return std::aligned_alloc(64, 640); }
[[gnu::noinline]] void* grown() { return std::realloc(std::malloc(100), 3000); }
[[gnu::noinline]] void* large() { return std::malloc(100000); }
[[gnu::noinline]] void* leaked() { return std::malloc(500); }
[[gnu::noinline]] void brief() { std::free(std::malloc(300)); }

void work() {
  for (int count = 0; count < 20000; ++count) brief();
  repeat(4000, leaked);
  const std::vector<void*> objects = repeat(20000, object);
  for (const std::vector<void*>& blocks :
       {repeat(150000, tiny), repeat(4000, zeroed), repeat(6000, aligned), repeat(1500, grown),
        repeat(7, large)}) {
    for (void* block : blocks) std::free(block);
  }
  for (void* block : objects) delete[] static_cast<char*>(block);
}

int main(int count, char** words) {
  if (count == 1) {
    work();
    return 0;
  }
  std::vector<std::jthread> threads(std::strtoul(words[1], nullptr, 10));
  for (std::jthread& thread : threads) thread = std::jthread(work);
  threads.clear();
  if (fork() == 0) work();
  wait(nullptr);
}
