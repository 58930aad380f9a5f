#include "guest/native/allocators/pool_table.h"

#include <algorithm>
#include <span>
#include <utility>

#include "guest/base/own_memory.h"

namespace cairn::guest {

std::uint32_t& PoolTable::link_to(std::uintptr_t pool, std::uintptr_t address) const {
  // Neighbours get neighbouring buckets, as a pool tends to hand them out together.
  constexpr std::uint64_t kMixer = 0x9e3779b97f4a7c15;
  const std::uint64_t hash = ((pool * kMixer + (address >> 10)) * kMixer >> 32) + (address >> 3);
  std::uint32_t* link = &buckets_[hash & (capacity_ - 1)];
  while (*link != 0 && (rows_[*link].address != address || rows_[*link].pool != pool)) {
    link = &rows_[*link].next_in_bucket;
  }
  return *link;
}

std::uint32_t PoolTable::row_of(std::uintptr_t pool, std::uintptr_t address) const {
  return count_ == 0 ? 0 : link_to(pool, address);
}

std::uint32_t PoolTable::find_or_add(std::uintptr_t pool, std::uintptr_t address,
                                     std::uint32_t head) {
  std::uint32_t& link = link_to(pool, address);
  if (link != 0) return link;
  const std::uint32_t row = first_unused_ == 0
                                ? ++last_used_
                                : std::exchange(first_unused_, rows_[first_unused_].next_in_bucket);
  rows_[row] = {.pool = pool, .address = address, .previous = row, .next = row};
  if (head != 0) {
    rows_[row].previous = head;
    rows_[row].next = std::exchange(rows_[head].next, row);
    rows_[rows_[row].next].previous = row;
  }
  ++count_;
  return link = row;
}

bool PoolTable::exchange(std::uintptr_t pool, std::uintptr_t address, Block& block) {
  if (count_ + 3 > capacity_ && !grow()) return false;
  Row& row = rows_[find_or_add(pool, address, find_or_add(pool, 0, 0))];
  std::swap(row.site, block.site);
  std::swap(row.size, block.size);
  return true;
}

Block PoolTable::find(std::uintptr_t pool, std::uintptr_t address) const {
  const std::uint32_t row = row_of(pool, address);
  return row == 0 ? Block{} : Block{rows_[row].site, rows_[row].size};
}

Block PoolTable::take(std::uintptr_t pool, std::uintptr_t address) {
  if (count_ == 0 || address == 0) return {};
  std::uint32_t& link = link_to(pool, address);
  if (link == 0) return {};
  const Row row = rows_[link];
  erase(link);
  if (row.previous == row.next) erase(link_to(pool, 0));
  return {row.site, row.size};
}

std::uintptr_t PoolTable::next_in(std::uintptr_t pool, std::uintptr_t address) const {
  const std::uint32_t row = row_of(pool, address);
  return row == 0 ? 0 : rows_[rows_[row].next].address;
}

void PoolTable::erase(std::uint32_t& link) {
  Row& row = rows_[link];
  row.site = 0;
  rows_[row.previous].next = row.next;
  rows_[row.next].previous = row.previous;
  const std::uint32_t erased = std::exchange(link, row.next_in_bucket);
  row.next_in_bucket = std::exchange(first_unused_, erased);
  --count_;
}

void PoolTable::release() {
  unmap(rows_, capacity_);
  unmap(buckets_, capacity_);
  *this = {};
}

bool PoolTable::grow() {
  PoolTable larger = *this;
  larger.capacity_ = capacity_ == 0 ? 1024 : capacity_ * 2;
  larger.rows_ = map_private<Row>(larger.capacity_);
  larger.buckets_ = map_private<std::uint32_t>(larger.capacity_);
  const bool has_room = larger.rows_ != nullptr && larger.buckets_ != nullptr;
  if (has_room) {
    std::copy_n(rows_, capacity_, larger.rows_);
    for (const std::uint32_t first : std::span(buckets_, capacity_)) {
      for (std::uint32_t row = first; row != 0; row = rows_[row].next_in_bucket) {
        larger.rows_[row].next_in_bucket = 0;
        larger.link_to(rows_[row].pool, rows_[row].address) = row;
      }
    }
    std::swap(*this, larger);
  }
  larger.release();
  return has_room;
}

}  // namespace cairn::guest
