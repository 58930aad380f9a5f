#include "analysis/block_statistics.h"

#include <algorithm>
#include <cmath>

#include "profile/breakdown.h"

namespace cairn {

Distribution Distribution::of_sizes(std::span<const BlockSample> samples,
                                    std::uint64_t allocations) {
  Distribution sizes;
  for (const BlockSample& sample : samples) sizes.add(sample.size, sample.weight);
  sizes.finish(allocations);
  return sizes;
}

Distribution Distribution::of_lifetimes(std::span<const BlockSample> samples, std::uint64_t freed) {
  Distribution lifetimes;
  for (const BlockSample& sample : samples) {
    lifetimes.add(sample.lifetime_nanoseconds, sample.fate_weight);
  }
  lifetimes.finish(freed);
  return lifetimes;
}

Distribution Distribution::of_sizes_by_fate(std::span<const BlockSample> samples,
                                            std::uint64_t freed, BlockFate fate) {
  Distribution sizes;
  for (const BlockSample& sample : samples) {
    sizes.add(sample.fate == fate ? sample.size + 1 : 0, sample.fate_weight);
  }
  sizes.finish(freed);
  return sizes;
}

void Distribution::add(std::uint64_t value, std::uint64_t weight) {
  if (weight == 0) return;
  const auto blocks = static_cast<double>(weight);
  points_.push_back({value, blocks, blocks * (blocks - 1)});
  ++samples_;
}

void Distribution::finish(std::uint64_t blocks) {
  blocks_ = blocks;
  std::ranges::sort(points_, {}, &Point::value);
  std::vector<Point> merged;
  for (const Point& point : points_) {
    if (merged.empty() || merged.back().value != point.value) merged.push_back({point.value, 0, 0});
    merged.back().weight += point.weight;
    merged.back().variance += point.variance;
    weight_ += point.weight;
    variance_ += point.variance;
  }
  points_ = std::move(merged);
}

std::uint64_t Distribution::quantile(double fraction) const {
  double so_far = 0;
  for (const Point& point : points_) {
    so_far += point.weight;
    if (so_far >= fraction * weight_) return point.value;
  }
  return most();
}

std::optional<std::uint64_t> Distribution::first_over(std::uint64_t value) const {
  const auto next = std::ranges::upper_bound(points_, value, {}, &Point::value);
  return next == points_.end() ? std::nullopt : std::optional(next->value);
}

// The error is three standard deviations of a ratio of weighted sums. That understates it where few
// samples fall on one side, so a few typical weights are added.
Estimate Distribution::between(std::uint64_t least, std::uint64_t most) const {
  double weight = 0;
  double variance = 0;
  for (auto point = std::ranges::lower_bound(points_, least, {}, &Point::value);
       point != points_.end() && point->value <= most; ++point) {
    weight += point->weight;
    variance += point->variance;
  }
  const auto blocks = static_cast<double>(blocks_);
  const auto rounded = [&](double count) {
    return count >= blocks ? blocks_ : static_cast<std::uint64_t>(std::round(count));
  };
  const double share = weight / weight_;
  if (is_exact()) return {rounded(share * blocks), 0};
  const double deviation = std::sqrt(
      std::max(0.0, variance * (1 - share) * (1 - share) + (variance_ - variance) * share * share));
  const double typical_weight =
      std::max(variance_ / weight_ + 1, blocks / static_cast<double>(samples_));
  const double error = (3 * deviation + 4 * typical_weight) / weight_ * blocks;
  return {rounded(share * blocks), std::min(rounded(error), blocks_ - samples_)};
}

std::vector<Bucket> Distribution::buckets(std::uint64_t base,
                                          std::size_t most_single_values) const {
  std::vector<Bucket> buckets;
  for (const Point& point : points_) {
    if (!buckets.empty() && point.value <= buckets.back().most) continue;
    Bucket bucket{point.value, point.value};
    if (points_.size() > most_single_values && point.value != 0) {
      for (bucket.least = 1; bucket.least <= point.value / base;) bucket.least *= base;
      bucket.most = bucket.least > UINT64_MAX / base ? UINT64_MAX : bucket.least * base - 1;
    }
    bucket.count = between(bucket.least, bucket.most);
    buckets.push_back(bucket);
  }
  return buckets;
}

std::optional<std::uint64_t> lifetime_quantile(const Distribution& lifetimes,
                                               std::uint64_t allocations, double fraction) {
  const double wanted = fraction * static_cast<double>(allocations);
  const auto freed = static_cast<double>(lifetimes.blocks());
  if (lifetimes.empty() || freed == 0 || wanted > freed) return std::nullopt;
  return lifetimes.quantile(wanted / freed);
}

Table<SiteId, std::uint64_t> freed_blocks_of(const Process& process) {
  const Breakdown live = process.timeline.empty()
                             ? Breakdown(process.sites.size())
                             : breakdown_at(process, process.timeline.size() - 1);
  Table<SiteId, std::uint64_t> freed;
  freed.reserve(process.sites.size());
  for (const SiteId site : process.sites.ids()) {
    const std::uint64_t allocated = process.sites[site].allocated.blocks;
    freed.add(allocated - std::min(allocated, live[site].blocks));
  }
  return freed;
}

std::optional<std::uint64_t> median_lifetime_of(const Process& process) {
  if (process.samples.empty()) return std::nullopt;
  std::uint64_t allocations = 0;
  std::uint64_t freed = 0;
  for (const Site& site : process.sites) allocations += site.allocated.blocks;
  for (const std::uint64_t blocks : freed_blocks_of(process)) freed += blocks;
  return lifetime_quantile(Distribution::of_lifetimes(process.samples, freed), allocations, 0.5);
}

}  // namespace cairn
