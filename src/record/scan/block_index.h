#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "record/scan/heap_graph.h"
#include "record/scan/large_vector.h"

namespace cairn {

// Finds the last block that begins at or before an address, in about constant time.
class BlockIndex {
 public:
  // The blocks are by rising address, and must outlive this.
  explicit BlockIndex(std::span<const ledger::ListedBlock> blocks)
      : blocks_(blocks), buckets_(large_vector<Node>(0, blocks.size() + blocks.size() / 8)) {
    constexpr std::uint64_t kWidestGap = 256 << 20;
    for (std::size_t first = 0, end = 0; first < blocks.size(); first = end) {
      for (end = first + 1; end < blocks.size() &&
                            blocks[end].address - blocks[end - 1].usable_end() < kWidestGap;) {
        ++end;
      }
      add_cluster(first, end);
    }
    if (!blocks.empty())
      all_ = {clusters_.front().begin, clusters_.back().end() - clusters_.front().begin};
  }

  // These two, some time apart, bring in what `find` will read.
  void prefetch_bucket(std::uint64_t address) const { __builtin_prefetch(bucket_of(address)); }
  void prefetch_block(std::uint64_t address) const {
    if (const Node* const bucket = bucket_of(address)) __builtin_prefetch(blocks_.data() + *bucket);
  }

  // kNoNode if the address is far from all.
  [[gnu::always_inline]] Node find(std::uint64_t address) const {
    const Node* const bucket = bucket_of(address);
    if (bucket == nullptr) return kNoNode;
    const auto* const after = std::partition_point(
        blocks_.data() + bucket[0], blocks_.data() + bucket[1],
        [&](const ledger::ListedBlock& block) { return block.address <= address; });
    return static_cast<Node>(after - blocks_.data() - 1);
  }

 private:
  struct Extent {
    std::uint64_t begin = 0;
    std::uint64_t bytes = 0;

    std::uint64_t end() const { return begin + bytes; }
  };
  // Blocks that lie close together, with about as many buckets of equal width.
  struct Cluster : Extent {
    std::size_t first_bucket;
    unsigned shift;
  };

  [[gnu::always_inline]] const Node* bucket_of(std::uint64_t address) const {
    if (address - all_.begin >= all_.bytes) return nullptr;
    const Cluster& cluster = *std::ranges::partition_point(
        clusters_, [&](const Cluster& each) { return each.end() <= address; });
    if (address < cluster.begin) return nullptr;
    return &buckets_[cluster.first_bucket + ((address - cluster.begin) >> cluster.shift)];
  }

  void add_cluster(std::size_t first, std::size_t end) {
    const std::uint64_t begin = blocks_[first].address;
    const std::uint64_t bytes = blocks_[end - 1].usable_end() + 1 - begin;
    const auto shift = static_cast<unsigned>(std::bit_width(bytes / (end - first)));
    clusters_.push_back({{begin, bytes}, buckets_.size(), shift});
    std::size_t next = first;
    for (std::uint64_t bucket = 0; bucket <= (bytes >> shift) + 1; ++bucket) {
      while (next < end && (blocks_[next].address - begin) >> shift < bucket) ++next;
      buckets_.push_back(static_cast<Node>(next));
    }
  }

  std::span<const ledger::ListedBlock> blocks_;
  Extent all_;
  std::vector<Cluster> clusters_;
  std::vector<Node> buckets_;  // The first block that begins in or after each.
};

}  // namespace cairn
