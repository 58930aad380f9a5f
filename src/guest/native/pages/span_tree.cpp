#include "guest/native/pages/span_tree.h"

#include <algorithm>

#include "guest/base/own_memory.h"

namespace cairn::guest {
namespace {

std::uint64_t priority_of_span(std::uint32_t row) {
  const std::uint64_t mixed = row * 0x9e3779b97f4a7c15;
  return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
}

}  // namespace

std::uint32_t SpanTree::first_above(std::uintptr_t address) const {
  std::uint32_t found = 0;
  for (std::uint32_t row = root_; row != 0;) {
    if (rows_[row].end > address) found = row;
    row = rows_[row].end > address ? rows_[row].lower : rows_[row].higher;
  }
  return found;
}

std::uint32_t SpanTree::take_row() {
  if (const std::uint32_t row = first_free_; row != 0) {
    first_free_ = rows_[row].lower;
    return row;
  }
  if (used_ >= capacity_) {
    const std::uint32_t capacity = std::max(1024U, 2 * capacity_);
    auto* rows = capacity > capacity_ ? map_private<PageSpan>(capacity) : nullptr;
    if (rows == nullptr) return 0;
    std::copy_n(rows_, capacity_, rows);
    unmap(rows_, capacity_);
    rows_ = rows;
    capacity_ = capacity;
  }
  return used_++;
}

std::uint32_t SpanTree::insert(std::uintptr_t begin, std::uintptr_t end, std::uint32_t site) {
  const std::uint32_t added = take_row();
  if (added == 0) return 0;
  rows_[added] = {begin, end, site, added, added};
  std::uint32_t* link = &root_;
  while (*link != 0 && priority_of_span(*link) > priority_of_span(added)) {
    link = begin < rows_[*link].begin ? &rows_[*link].lower : &rows_[*link].higher;
  }

  // The subtree that was here is split between the new span's two sides.
  std::uint32_t* lower = &rows_[added].lower;
  std::uint32_t* higher = &rows_[added].higher;
  for (std::uint32_t row = *link; row != 0;) {
    if (rows_[row].begin < begin) {
      *lower = row;
      lower = &rows_[row].higher;
      row = *lower;
    } else {
      *higher = row;
      higher = &rows_[row].lower;
      row = *higher;
    }
  }
  *lower = *higher = 0;
  return *link = added;
}

void SpanTree::erase(std::uint32_t row) {
  PageSpan& gone = rows_[row];
  rows_[gone.previous_part].next_part = gone.next_part;
  rows_[gone.next_part].previous_part = gone.previous_part;
  std::uint32_t* link = &root_;
  while (*link != row) {
    link = gone.begin < rows_[*link].begin ? &rows_[*link].lower : &rows_[*link].higher;
  }

  std::uint32_t lower = gone.lower;
  std::uint32_t higher = gone.higher;
  while (lower != 0 && higher != 0) {
    if (priority_of_span(lower) > priority_of_span(higher)) {
      *link = lower;
      link = &rows_[lower].higher;
      lower = *link;
    } else {
      *link = higher;
      link = &rows_[higher].lower;
      higher = *link;
    }
  }
  *link = lower != 0 ? lower : higher;
  gone.lower = first_free_;
  first_free_ = row;
}

bool SpanTree::copy_to(SpanTree& copy) const {
  copy = *this;
  copy.capacity_ = std::min(used_, capacity_);
  copy.rows_ = map_private<PageSpan>(copy.capacity_);
  if (copy.rows_ == nullptr) {
    copy = {};
    return rows_ == nullptr;
  }
  std::copy_n(rows_, copy.capacity_, copy.rows_);
  return true;
}

void SpanTree::release() {
  unmap(rows_, capacity_);
  *this = {};
}

}  // namespace cairn::guest
