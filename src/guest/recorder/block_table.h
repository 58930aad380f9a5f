#pragma once

#include <cstddef>
#include <cstdint>

#include "guest/base/mutex.h"

namespace cairn::guest {

// A live block. Site 0 means that there is none.
struct Block {
  std::uint32_t site = 0;
  std::uint64_t size = 0;
};

// Blocks at any address, in a hash table: slower than the Shadow, which it backs up.
class BlockTable {
 public:
  // Swaps `block` for what was at the address before. False if there is no memory.
  bool exchange(std::uintptr_t address, Block& block);
  Block take(std::uintptr_t address);
  Block find(std::uintptr_t address);

  // In the child of a fork, whose other threads are gone.
  void unlock() { mutex_ = {}; }

 private:
  struct Slot {
    std::uintptr_t address;
    Block block;
  };

  std::size_t home_of(std::uintptr_t address) const;
  std::size_t slot_of(std::uintptr_t address) const;
  bool grow();

  Mutex mutex_;
  Slot* slots_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t count_ = 0;
};

}  // namespace cairn::guest
