#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include "guest/base/mutex.h"
#include "ledger/shadow_layout.h"
#include "ledger/shared_word.h"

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
  // Calls `visit(address, block)` for each. It takes no lock.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const Slot& slot : std::span(slots_, capacity_)) {
      if (slot.block.site != 0) visit(slot.address, slot.block);
    }
  }

  // In the child of a fork, whose other threads are gone.
  void unlock() { mutex_ = {}; }
  void release();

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

// Finds a block's site and size from its address: one 4-byte word for each 32 bytes of heap.
//
// A block's word holds 24 bits of site and 7 of size. A larger block covers the next words too, and
// keeps its size there. The low bit is 1 where a block starts, and 0 in a word that continues a
// size. glibc never starts two blocks within 32 bytes. Other allocators do, so each offset of 8
// bytes then has a plane of words to itself. Threads need no lock, as no two own the same block.
class Shadow {
 public:
  bool start(bool blocks_are_32_bytes_apart);
  void release();

  // Swaps `block` for any that was at the address before. False if there is no memory.
  [[gnu::always_inline]] bool exchange(std::uintptr_t address, Block& block) {
    if ((address & kOddBits) != 0) [[unlikely]] {
      return exchange_odd(address, block);
    }
    std::uint32_t* word = make_word(address);
    if (word == nullptr) [[unlikely]] {
      return false;
    }
    const Block added = block;
    block = {};
    // Writing first spares a fresh page the second fault that reading it first would bring.
    const std::uint32_t before = cpu::swap_unlocked(
        *word, added.site << 8 | static_cast<std::uint32_t>(std::min(added.size, kLarge)) << 1 | 1);
    if ((before & 1) != 0) [[unlikely]] {
      block = decode(address, before);
    }
    if (added.size >= kLarge) [[unlikely]] {
      return write_large_size(address, added.size);
    }
    return true;
  }

  [[gnu::always_inline]] Block take(std::uintptr_t address) {
    if ((address & kOddBits) != 0) [[unlikely]] {
      return odd_blocks_.take(address);
    }
    std::uint32_t* word = find_word(address);
    if (word == nullptr || (*word & 1) == 0) [[unlikely]] {
      return {};
    }
    return decode(address, std::exchange(*word, 0));
  }

  ledger::shadow::Place place() const { return {address_of(leaves_), plane_mask_ == 0 ? 1U : 4U}; }

  // If another thread is changing the block, its size may be anything.
  Block find(std::uintptr_t address);
  [[gnu::always_inline]] void prefetch(std::uintptr_t address) const {
    if ((address & kOddBits) == 0) [[likely]] {
      __builtin_prefetch(find_word(address), 1);
    }
  }

  // Calls `visit(address, size)` for each block that `find` would give. With one plane, the
  // address is rounded down to 32 bytes.
  template <class Visit>
  void for_each_block(const Visit& visit) {
    for_each_start([&](std::uintptr_t address) { visit(address, find(address).size); });
  }
  // The same with `visit(address, block)`, where no thread is running and recording has ended.
  template <class Visit>
  void for_each_block_with_site(const Visit& visit) {
    for_each_start([&](std::uintptr_t address) {
      if (make_word(address + 64) != nullptr) visit(address, decode(address, *find_word(address)));
    });
    odd_blocks_.for_each(visit);
  }

  void unlock() { odd_blocks_.unlock(); }
  // Not in the child of a fork, where another thread may have left the table half grown.
  void release_odd_blocks() { odd_blocks_.release(); }

 private:
  static constexpr std::uintptr_t kOddBits = ~std::uintptr_t{0} << cpu::kAddressBits | 7;
  static constexpr std::uint64_t kLarge = ledger::shadow::kLarge;
  static constexpr unsigned kLeafBits = ledger::shadow::kLeafBits;
  static constexpr unsigned kPlaneBits = ledger::shadow::kPlaneBits;
  static constexpr unsigned kLowSizeBits = ledger::shadow::kLowSizeBits;
  // One more, for the size of a block at the very top.
  static constexpr std::size_t kLeafCount = (std::size_t{1} << (cpu::kAddressBits - kLeafBits)) + 1;

  static constexpr std::size_t kLeavesPerGroup = 512;

  // Unlike reading `leaves_` alone, this brings in none of its unused pages.
  template <class Visit>
  void for_each_start(const Visit& visit) {
    for (std::uintptr_t group = 0; leaves_ != nullptr && group < is_group_used_.size(); ++group) {
      if (!ledger::load(is_group_used_[group])) continue;
      const std::uintptr_t end = std::min((group + 1) * kLeavesPerGroup, kLeafCount);
      for (std::uintptr_t leaf = group * kLeavesPerGroup; leaf < end; ++leaf) {
        if (const std::uint32_t* words = ledger::load(leaves_[leaf])) {
          for_each_start_in(leaf, {words, leaf_words()}, visit);
        }
      }
    }
  }
  // Most of a leaf is empty, so it is tested a cache line at a time.
  template <class Visit>
  static void for_each_start_in(std::uintptr_t leaf, std::span<const std::uint32_t> words,
                                const Visit& visit) {
    constexpr std::size_t kLineWords = 16;
    for (std::uintptr_t first = 0; first < words.size(); first += kLineWords) {
      std::uint32_t starts = 0;
#pragma GCC unroll 16
      for (std::size_t index = 0; index < kLineWords; ++index) {
        starts |= (ledger::load(words[first + index]) & 1) << index;
      }
      for (; starts != 0; starts &= starts - 1) {
        const std::uintptr_t index = first + std::countr_zero(starts);
        visit(leaf << kLeafBits | index % (1 << kPlaneBits) << 5 | index >> kPlaneBits << 3);
      }
    }
  }
  std::size_t leaf_words() const { return place().planes << kPlaneBits; }
  std::uint32_t* word_in(std::uint32_t* leaf, std::uintptr_t address) const {
    return leaf + (address >> 5 & ((1 << kPlaneBits) - 1)) +
           ((address & plane_mask_) << (kPlaneBits - 3));
  }
  [[gnu::always_inline]] std::uint32_t* find_word(std::uintptr_t address) const {
    std::uint32_t* leaf = ledger::load(leaves_[address >> kLeafBits]);
    if (leaf == nullptr) [[unlikely]] {
      return nullptr;
    }
    return word_in(leaf, address);
  }
  [[gnu::always_inline]] std::uint32_t* make_word(std::uintptr_t address) {
    std::uint32_t* word = find_word(address);
    if (word != nullptr) [[likely]] {
      return word;
    }
    return add_leaf(address) ? find_word(address) : nullptr;
  }

  [[gnu::always_inline]] Block decode(std::uintptr_t address, std::uint32_t word) const {
    std::uint64_t size = word >> 1 & kLarge;
    if (size == kLarge) [[unlikely]] {
      const std::uint32_t low = *find_word(address + 32);
      size = low >> 2;
      if ((low & 2) != 0) size |= std::uint64_t{*find_word(address + 64) >> 1} << kLowSizeBits;
    }
    return {word >> 8, size};
  }

  [[gnu::always_inline]] bool write_large_size(std::uintptr_t address, std::uint64_t size) {
    const auto high = static_cast<std::uint32_t>(size >> kLowSizeBits);
    std::uint32_t* word = make_word(address + 32);
    if (word == nullptr) return false;
    *word = static_cast<std::uint32_t>(size << 2) | (high != 0 ? 2 : 0);
    if (high == 0) return true;
    word = make_word(address + 64);
    if (word != nullptr) *word = high << 1;
    return word != nullptr;
  }

  bool exchange_odd(std::uintptr_t address, Block& block) {
    Block copy = block;  // So that `block` can stay in registers on the usual path.
    const bool is_stored = odd_blocks_.exchange(address, copy);
    block = copy;
    return is_stored;
  }
  bool add_leaf(std::uintptr_t address);

  std::uint32_t** leaves_ = nullptr;
  std::uintptr_t plane_mask_ = 0;
  BlockTable odd_blocks_;
  std::array<bool, kLeafCount / kLeavesPerGroup + 1> is_group_used_{};
};

}  // namespace cairn::guest
