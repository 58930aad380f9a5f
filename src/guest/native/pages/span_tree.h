#pragma once

#include <cstdint>

namespace cairn::guest {

// What is left of a mapping, or one part of that.
struct PageSpan {
  std::uintptr_t begin;
  std::uintptr_t end;
  std::uint32_t site;
  // A ring of the parts of one mapping.
  std::uint32_t next_part;
  std::uint32_t previous_part;
  // The tree's.
  std::uint32_t lower;
  std::uint32_t higher;
};

// Spans that do not overlap, in order of address: a treap in one array, whose row 0 is "none".
// A span's bounds may be narrowed in place.
class SpanTree {
 public:
  PageSpan& operator[](std::uint32_t row) { return rows_[row]; }

  // The lowest span that ends above an address.
  std::uint32_t first_above(std::uintptr_t address) const;
  // As a mapping of its own; 0 if there is no memory. References to other spans do not survive it.
  std::uint32_t insert(std::uintptr_t begin, std::uintptr_t end, std::uint32_t site);
  // Also from its ring.
  void erase(std::uint32_t row);

  // False if there is no memory.
  bool copy_to(SpanTree& copy) const;
  void release();

 private:
  std::uint32_t take_row();

  PageSpan* rows_ = nullptr;
  std::uint32_t capacity_ = 0;
  std::uint32_t used_ = 1;
  std::uint32_t root_ = 0;
  std::uint32_t first_free_ = 0;  // Free rows are chained by `lower`.
};

}  // namespace cairn::guest
