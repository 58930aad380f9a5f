// Each function allocates needlessly in one way, or only seems to. With -DADVISED it follows the
// advice of `cairn churn`.
#include <array>
#include <cstdlib>
#include <cstring>
#include <vector>

#define SEPARATE __attribute__((noinline))

void* volatile seen;

SEPARATE void fill() {
  std::vector<int> numbers;
#ifdef ADVISED
  numbers.reserve(ADVISED);
#endif
  for (int index = 0; index < 1000; ++index) numbers.push_back(index);
  seen = numbers.data();
}

SEPARATE void append() {
  void* text = nullptr;
  for (std::size_t size = 100; size <= 1000; size += 100) seen = text = std::realloc(text, size);
  std::free(text);
}

SEPARATE void scratch() {
#ifdef ADVISED
  std::array<char, 72> buffer{};
  seen = buffer.data();
  seen = nullptr;
#else
  std::free(seen = std::malloc(72));
#endif
}

SEPARATE void copy(int round) { std::free(seen = std::malloc(round % 4 == 0 ? 300 : 40)); }

// A new block takes the old one's place, but is as often smaller as larger.
SEPARATE void replace() {
  static void* old;
  void* const block = std::malloc(16 + std::rand() % 500);
  std::free(old);
  old = block;
}

// The newest block is the largest whenever one is freed, but replaces none.
SEPARATE void collect() {
  std::array<void*, 50> blocks{};
#pragma GCC unroll 1
  for (std::size_t index = 0; index < blocks.size(); ++index)
    blocks[index] = std::malloc(8 + index);
  for (void* block : blocks) std::free(seen = block);
}

SEPARATE void keep() { seen = std::malloc(24); }

int main() {
  for (int round = 0; round < 2000; ++round) {
    fill();
    append();
    for (int turn = 0; turn < 15; ++turn) scratch();
    for (int turn = 0; turn < 8; ++turn) copy(turn);
    for (int turn = 0; turn < 7; ++turn) replace();
    if (round % 10 == 0) collect();
    keep();
  }
}
