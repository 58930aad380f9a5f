#include "guest/python/stack_cache.h"

#include <bit>
#include <span>

#include "guest/base/own_memory.h"

namespace cairn::guest::python {

// The other entry stays within the same run of full slots, and so can still be found.
[[gnu::noinline]] StackCache::Entry* StackCache::promote(Entry& home, Path from, std::uint64_t key,
                                                         std::uint64_t shape) const {
  Entry& found = slot(from, key, shape);
  if (found.value == 0) return nullptr;
  std::swap(found, home);
  return &home;
}

bool StackCache::grow() {
  constexpr std::size_t kFirstCapacity = 1 << 10;
  constexpr std::size_t kMostCapacity = 1 << 16;
  if (capacity_ == kMostCapacity) return false;
  StackCache larger = *this;
  larger.capacity_ = capacity_ == 0 ? kFirstCapacity : capacity_ * 4;
  larger.shift_ = static_cast<unsigned>(std::countl_zero(larger.capacity_ - 1));
  larger.entries_ = map_private<Entry>(larger.capacity_);
  if (larger.entries_ == nullptr) return false;
  for (const Entry& entry : std::span(entries_, capacity_)) {
    if (entry.value != 0) larger.slot(entry.from, entry.key, entry.shape) = entry;
  }
  std::swap(*this, larger);
  larger.release();
  return true;
}

void StackCache::clear() {
  if (count_ != 0) std::fill_n(entries_, capacity_, Entry{});
  count_ = 0;
  last_path_ = kRoot;
}

void StackCache::release() {
  unmap(entries_, capacity_);
  *this = {};
}

}  // namespace cairn::guest::python
