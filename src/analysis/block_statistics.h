#pragma once

// Estimates of sizes and lifetimes from a process's samples, scaled to its exact counts.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "profile/profile.h"

namespace cairn {

// A number of blocks. The truth is within the error of it in over 99% of runs.
struct Estimate {
  std::uint64_t blocks = 0;
  std::uint64_t error = 0;
};

// The blocks whose sizes, or lifetimes, lie in a range.
struct Bucket {
  std::uint64_t least = 0;
  std::uint64_t most = 0;
  Estimate count;
};

// One value of each of some samples, which together stand for a known number of blocks.
class Distribution {
 public:
  Distribution() = default;
  static Distribution of_sizes(std::span<const BlockSample> samples, std::uint64_t allocations);
  // In nanoseconds.
  static Distribution of_lifetimes(std::span<const BlockSample> samples, std::uint64_t freed);
  // The sizes of the freed blocks, with 0 for those of another fate and otherwise 1 more.
  static Distribution of_sizes_by_fate(std::span<const BlockSample> samples, std::uint64_t freed,
                                       BlockFate fate);

  bool empty() const { return points_.empty(); }
  bool is_exact() const { return samples_ >= blocks_; }
  std::uint64_t blocks() const { return blocks_; }
  std::size_t distinct_values() const { return points_.size(); }

  // The rest need some samples.
  std::uint64_t least() const { return points_.front().value; }
  std::uint64_t most() const { return points_.back().value; }
  // The least value that this fraction of the blocks are at or under.
  std::uint64_t quantile(double fraction) const;
  std::optional<std::uint64_t> first_over(std::uint64_t value) const;
  Estimate between(std::uint64_t least, std::uint64_t most) const;
  // Rising. Each value has its own bucket if they are few; otherwise each power of `base` has one.
  std::vector<Bucket> buckets(std::uint64_t base, std::size_t most_single_values) const;

 private:
  struct Point {
    std::uint64_t value;
    double weight;
    double variance;  // The sum of w * (w - 1) over its samples' weights.
  };

  void add(std::uint64_t value, std::uint64_t weight);
  void finish(std::uint64_t blocks);

  std::vector<Point> points_;  // By rising value.
  std::uint64_t samples_ = 0;
  std::uint64_t blocks_ = 0;
  double weight_ = 0;
  double variance_ = 0;
};

// The lifetime in nanoseconds that this fraction of all allocations are at or under. None if fewer
// were freed, or if there are no samples.
std::optional<std::uint64_t> lifetime_quantile(const Distribution& lifetimes,
                                               std::uint64_t allocations, double fraction);

// For each site, how many of the blocks that it allocated were freed.
Table<SiteId, std::uint64_t> freed_blocks_of(const Process& process);

// The median of the whole process.
std::optional<std::uint64_t> median_lifetime_of(const Process& process);

}  // namespace cairn
