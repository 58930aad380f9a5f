#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace cairn {

// A vector that asks for huge pages. A scan reads its tables at random, and would otherwise spend
// most of its time on page-table walks.
template <class Value>
std::vector<Value> large_vector(std::size_t size, std::size_t capacity = 0, Value value = {}) {
  constexpr std::uintptr_t kHugePage = 2 << 20;
  std::vector<Value> values;
  values.reserve(std::max(size, capacity));
  const auto data = reinterpret_cast<std::uintptr_t>(values.data());
  const std::uintptr_t begin = (data + kHugePage - 1) & -kHugePage;
  const std::uintptr_t end = (data + values.capacity() * sizeof(Value)) & -kHugePage;
  // A refusal only costs time.
  if (begin < end) ::madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
  values.resize(size, value);
  return values;
}

}  // namespace cairn
