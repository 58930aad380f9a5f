// Usage: linked_blocks COUNT flat|random|chain. Makes so many blocks, prints its pid, and waits for
// the end of its input. `random` gives each block two links. In `chain`, half the blocks form a
// list whose end leads to all the others, which takes plain Semi-NCA quadratic time.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <string_view>
#include <vector>

struct Block {
  Block* first;
  Block* second;
  std::vector<Block*>* table;
};

std::vector<Block*> table;

int main(int /*count*/, char** words) {
  const std::string_view shape = words[2];
  table.resize(std::strtoul(words[1], nullptr, 10) / (shape == "chain" ? 2 : 1));
  for (Block*& block : table) block = new Block{};
  if (shape == "random") {
    std::mt19937 random(static_cast<unsigned>(table.size()));
    for (Block* block : table)
      *block = {table[random() % table.size()], table[random() % table.size()], nullptr};
  } else if (shape == "chain") {
    auto* head = new Block{nullptr, nullptr, new std::vector(table)};
    for (std::size_t count = 0; count < table.size(); ++count)
      head = new Block{head, nullptr, nullptr};
    table[0] = head;
  }
  std::printf("%d\n", getpid());
  std::fflush(stdout);
  return std::getchar() == EOF ? 0 : 1;
}
