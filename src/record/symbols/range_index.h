#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace cairn {

// Finds the ranges that cover an address. Ranges may overlap. They are dealt into buckets by
// their start and never sorted, so building costs little even if only one address is looked up.
template <class Value>
class RangeIndex {
 public:
  struct Range {
    std::uint64_t start;
    std::uint64_t end;  // Exclusive.
    Value value;
  };

  RangeIndex() = default;
  explicit RangeIndex(std::vector<Range> ranges) : ranges_(std::move(ranges)) {
    if (ranges_.empty()) return;
    const auto [lowest, highest] = std::ranges::minmax(ranges_, {}, &Range::start);
    base_ = lowest.start;
    const std::uint64_t span = highest.start - base_;
    shift_ = std::min<unsigned>(std::bit_width(span / (ranges_.size() / 4 + 1)), 63);
    buckets_.resize((span >> shift_) + 1);
    next_.reserve(ranges_.size());
    for (const Range& range : ranges_) {
      Bucket& bucket = buckets_[(range.start - base_) >> shift_];
      bucket.reach = std::max(bucket.reach, range.end);
      next_.push_back(std::exchange(bucket.first, static_cast<std::uint32_t>(next_.size())));
    }
    for (std::size_t i = 1; i < buckets_.size(); ++i) {
      buckets_[i].reach = std::max(buckets_[i].reach, buckets_[i - 1].reach);
    }
  }

  template <class Visit>
  void for_each_covering(std::uint64_t address, Visit visit) const {
    if (ranges_.empty() || address < base_) return;
    std::size_t count = std::min((address - base_) >> shift_, buckets_.size() - 1) + 1;
    for (; count > 0 && buckets_[count - 1].reach > address; --count) {
      for (std::uint32_t i = buckets_[count - 1].first; i != none; i = next_[i]) {
        if (address >= ranges_[i].start && address < ranges_[i].end) visit(ranges_[i]);
      }
    }
  }

  // Of the ranges that cover the address, the one that no other is better than; or null.
  template <class Better>
  const Range* find(std::uint64_t address, Better is_better) const {
    const Range* best = nullptr;
    for_each_covering(address, [&](const Range& range) {
      if (best == nullptr || is_better(range, *best)) best = &range;
    });
    return best;
  }

  // The innermost range, and among equals the one that was given first.
  const Range* find(std::uint64_t address) const {
    return find(address, [](const Range& a, const Range& b) {
      return a.start != b.start ? a.start > b.start : &a < &b;
    });
  }

 private:
  static constexpr std::uint32_t none = UINT32_MAX;

  struct Bucket {
    std::uint64_t reach = 0;  // The highest end in this bucket and all before it.
    std::uint32_t first = none;
  };

  std::vector<Range> ranges_;
  std::vector<std::uint32_t> next_;  // For each range, the next in its bucket.
  std::vector<Bucket> buckets_;
  std::uint64_t base_ = 0;
  unsigned shift_ = 0;
};

}  // namespace cairn
