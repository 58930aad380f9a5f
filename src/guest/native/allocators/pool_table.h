#pragma once

#include <cstdint>

#include "guest/native/recorder/shadow.h"

namespace cairn::guest {

// Blocks by pool and address. Unlike a BlockTable, it can list one pool's. It has no lock.
class PoolTable {
 public:
  // Swaps `block` for what was there before. False if there is no memory. The address is not 0.
  bool exchange(std::uintptr_t pool, std::uintptr_t address, Block& block);
  Block find(std::uintptr_t pool, std::uintptr_t address) const;
  Block take(std::uintptr_t pool, std::uintptr_t address);
  // The address of the pool's newest block, or of the next older than `address`; 0 if none is.
  std::uintptr_t next_in(std::uintptr_t pool, std::uintptr_t address = 0) const;
  // Calls `visit(address, block)` for the blocks of all pools.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (std::uint32_t row = 1; row <= last_used_; ++row) {
      const Row& each = rows_[row];
      if (each.address != 0 && each.site != 0) visit(each.address, Block{each.site, each.size});
    }
  }
  void release();

 private:
  // A pool's rows form a ring, with one of address 0 as its head. Row 0 is none.
  struct Row {
    std::uintptr_t pool;
    std::uintptr_t address;
    std::uint64_t size;
    std::uint32_t site;
    std::uint32_t next_in_bucket;  // Or the next unused row.
    std::uint32_t previous;
    std::uint32_t next;
  };

  // The link that leads to the row, or the 0 that ends its bucket.
  std::uint32_t& link_to(std::uintptr_t pool, std::uintptr_t address) const;
  std::uint32_t row_of(std::uintptr_t pool, std::uintptr_t address) const;
  std::uint32_t find_or_add(std::uintptr_t pool, std::uintptr_t address, std::uint32_t head);
  void erase(std::uint32_t& link);
  bool grow();

  Row* rows_ = nullptr;
  std::uint32_t* buckets_ = nullptr;
  std::uint32_t capacity_ = 0;
  std::uint32_t count_ = 0;
  std::uint32_t last_used_ = 0;
  std::uint32_t first_unused_ = 0;
};

}  // namespace cairn::guest
