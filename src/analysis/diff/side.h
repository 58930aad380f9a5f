#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "analysis/diff/call_chains.h"
#include "analysis/diff/diff.h"
#include "analysis/diff/line_pairing.h"

namespace cairn {

// One of the two heaps of a diff, with its sites gathered by the line that is blamed for them.
struct Side {
  Side(const HeapView& view, Metric diff_metric, bool both_have_counts, bool both_are_one_run);

  // Fills `lines` and `line_of` from `links` and `parts`.
  void gather_lines(const Side& other);

  Amount amount(SiteId site) const;  // In the metric.
  std::uint64_t measure(SiteId site) const { return measure_of(amount(site), metric); }
  Amount identifying_amount(SiteId site) const;  // Its part of a SourceLine's blocks and bytes.
  std::uint64_t activity(SiteId site) const;     // Its part of SourceLine::activity.
  NameKey type(SiteId site) const { return types_[heap.process.sites[site].type]; }
  bool has_type(NameKey key) const { return all_types_.contains(key); }
  bool has_types() const { return !all_types_.empty(); }
  NameKey callee(SiteId site) const;  // The function that its line calls, if that is known.

  HeapView heap;
  Metric metric;
  bool counted;
  bool is_one_run;  // Then both sides have the same sites and lines.
  CallChains chains;
  // Where each site is paired: at its blamed place, or at a caller that the other build blames.
  Table<SiteId, LinkId> links;
  Table<SiteId, NameKey> parts;  // See SourceLine::part.
  std::vector<SourceLine> lines;
  Table<SiteId, std::uint32_t> line_of;  // kNoLine for a site with nothing to compare.

 private:
  void measure_distances();

  Table<StringId, NameKey> types_;
  tsl::robin_set<NameKey> all_types_;
};

using Sides = std::array<Side, 2>;  // The old, then the new.

}  // namespace cairn
