// A million stacks that no view can fold: each level has functions of its own, and every stack ends
// in the same three calls. Half of the blocks are then freed, so that the timeline has some shape.

#include <cstdlib>
#include <vector>

namespace {

std::vector<void*> blocks;

[[gnu::noinline]] void allocate() { blocks.push_back(std::malloc(16 + blocks.size() % 64)); }

template <int Depth, int Side>
[[gnu::noinline]] void level() {
  if constexpr (Depth == -2) {
    allocate();
  } else {
    level<Depth - 1, 0>();
    if constexpr (Depth > 0) level<Depth - 1, 1>();
  }
  asm volatile("" : : "i"(Side));  // Prevents a tail call, and the merging of the two sides.
}

}  // namespace

int main() {
  blocks.reserve(1 << 20);
  level<20, 0>();
  for (std::size_t index = 0; index < blocks.size(); index += 2) std::free(blocks[index]);
}
