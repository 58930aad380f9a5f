// A heap too large for any cache: builds a hash table of BLOCKS nodes, replaces a tenth of them at
// random, and frees it.
//
// Usage: large-heap BLOCKS

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <unordered_map>

int main(int argc, char** argv) {
  const long long blocks = argc == 2 ? std::atoll(argv[1]) : 0;
  if (blocks < 1) {
    std::fputs("usage: large-heap BLOCKS\n", stderr);
    return 2;
  }

  std::unordered_map<std::int64_t, std::int64_t> table(blocks);
  for (std::int64_t key = 0; key < blocks; ++key) table[key] = key;

  std::mt19937_64 random(1);
  for (std::int64_t turn = 0; turn < blocks / 10; ++turn) {
    const auto key = static_cast<std::int64_t>(random() % blocks);
    table.erase(key);
    table[key] = turn;
  }
  std::printf("%zu blocks\n", table.size());
}
