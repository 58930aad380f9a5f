#pragma once

#include <bit>
#include <cstdint>

#include "guest/base/own_memory.h"
#include "ledger/shared_word.h"

namespace cairn::guest {

// A block out of which a pool may later hand out smaller ones.
struct Chunk {
  std::uintptr_t start;
  std::uint64_t size;
  std::uintptr_t pool;  // The pool that the chunk came from.
};

// Finds a large block from an address inside it. A block's key is its pin: the address in it with
// the most trailing zero bits. Any of its addresses rounds to the pin at some power of two, so a
// lookup has few keys to try. No two live blocks share a pin, so there is no lock. Nothing is ever
// removed: the caller must check that what it finds is still live.
class ChunkIndex {
 public:
  static constexpr std::uint64_t kSmallest = 256;

  bool start() {
    if (leaves_ == nullptr) leaves_ = map_private<Chunk*>(kLeafCount);
    return leaves_ != nullptr;
  }

  void release() {
    for (std::size_t leaf = 0; leaves_ != nullptr && leaf < kLeafCount; ++leaf) {
      unmap(leaves_[leaf], kLeafSlots);
    }
    unmap(leaves_, kLeafCount);
    *this = {};
  }

  // False if there is no memory.
  bool add(const Chunk& chunk) {
    const std::uintptr_t last = chunk.start + chunk.size - 1;
    if (chunk.size < kSmallest || last < chunk.start || last >> kLeafBits >= kLeafCount)
      return true;
    const std::uintptr_t pin = last & -std::bit_floor((chunk.start - 1) ^ last);
    if (slot_of(pin) == nullptr && !add_leaf(pin)) return false;
    *slot_of(pin) = chunk;
    if (const std::uint64_t bit = std::bit_floor(chunk.size); (ledger::load(sizes_) & bit) == 0) {
      std::atomic_ref(sizes_).fetch_or(bit);
    }
    return true;
  }

  // Offers what holds the address to `accept`, until that returns true. False if it never does.
  template <class Accept>
  bool find(std::uintptr_t address, const Accept& accept) const {
    const std::uint64_t reach = std::bit_floor(ledger::load(sizes_)) * 2;
    // Each coarser rounding gives one new candidate, either below the address or above it.
    const auto offer = [&](std::uintptr_t pin) {
      const Chunk* slot = slot_of(pin);
      const Chunk chunk = slot == nullptr ? Chunk{} : *slot;
      return address - chunk.start < chunk.size && accept(chunk);
    };
    std::uintptr_t below = address & -kSmallest;
    if (offer(below) || offer(below + kSmallest)) return true;
    for (std::uint64_t step = kSmallest; step < reach; below &= -(step *= 2)) {
      if (offer((below & step) != 0 ? below - step : below + 2 * step)) return true;
    }
    return false;
  }

 private:
  static constexpr unsigned kLeafBits = 27;
  static constexpr std::size_t kLeafCount = std::size_t{1} << (cpu::kAddressBits - kLeafBits);
  static constexpr std::size_t kLeafSlots = (1 << kLeafBits) / kSmallest;

  Chunk* slot_of(std::uintptr_t pin) const {
    Chunk* leaf = pin >> kLeafBits < kLeafCount ? ledger::load(leaves_[pin >> kLeafBits]) : nullptr;
    return leaf == nullptr ? nullptr : leaf + pin / kSmallest % kLeafSlots;
  }

  bool add_leaf(std::uintptr_t pin) {
    auto* leaf = map_private<Chunk>(kLeafSlots);
    Chunk* none = nullptr;
    if (!std::atomic_ref(leaves_[pin >> kLeafBits]).compare_exchange_strong(none, leaf)) {
      unmap(leaf, kLeafSlots);
    }
    return slot_of(pin) != nullptr;
  }

  Chunk** leaves_ = nullptr;
  std::uint64_t sizes_ = 0;  // The top bit of every size.
};

}  // namespace cairn::guest
