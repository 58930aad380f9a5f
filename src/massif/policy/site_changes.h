#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace cairn::massif {

// By how much sites grew between two snapshots. A site that is back where it was stays listed,
// since it has a place in every later tree.
class SiteChanges {
 public:
  struct Change {
    std::uint32_t site;
    std::uint64_t growth_bytes;  // Wraps below zero.
  };

  void add(Change change) { changes_.push_back(change); }

  // Over many calls, this takes time in proportion to the shorter of the two lists.
  void absorb(SiteChanges other);

  // Leaves each site once, in rising order.
  const std::vector<Change>& sum();

 private:
  std::vector<Change> changes_;
  std::size_t summed_size_ = 0;  // So many at the start are as `sum` left them.
};

}  // namespace cairn::massif
