#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/breakdown.h"
#include "profile/profile.h"

namespace cairn {

enum class Metric : std::uint8_t {
  live,       // Bytes held at one moment.
  allocated,  // Bytes allocated in the whole run.
  count,      // Allocations in the whole run.
};

// One process at one moment.
struct HeapView {
  const Profile& profile;
  const Process& process;
  const Breakdown& live;
};

// Who allocates, and what. What is not known is empty, or 0.
struct BlamedPlace {
  std::string function;  // Whole, or module+0xoffset. Empty for memory without a stack.
  std::string file;
  std::uint32_t line = 0;
  std::string module;
  std::string type;
  Language language = Language::native;  // Its callers are taken to be in the same.
};

// One caller's part of a Change.
struct CallerShare {
  std::string function;  // Empty for all those that cannot be told apart.
  Amount before;
  Amount after;
};

// What one line allocates of one type. Amounts are live or allocated, as the metric says.
struct Change {
  std::optional<BlamedPlace> old_place;  // None if it is new.
  std::optional<BlamedPlace> new_place;  // None if it is gone.
  Amount before;
  Amount after;
  // If the line has several callers and they can be told: those that changed, the largest first
  // and the nameless last. They add up to the line's change.
  std::vector<CallerShare> callers;
  bool new_has_types = true;  // A Massif file has none.
  std::uint64_t error = 0;    // Of the change, in the metric's unit, if a side was sampled.

  // The caller that has 99% of the change; empty if there is none.
  std::string sole_caller(Metric metric) const;
  // The new one if there is one. It has the old type if the new profile could not tell any.
  BlamedPlace blamed() const;
};

struct Diff {
  Metric metric = Metric::live;
  bool has_blocks = true;  // Both sides know their blocks.
  Amount before;           // In all.
  Amount after;
  // The largest first, up or down. They add up to the whole change. One is 0 in the metric only
  // if its callers changed by opposite amounts.
  std::vector<Change> changes;
  // If asked for: the new site that each old one became, or none if it is gone. Several may have
  // become one. Giving each new site the amounts of its old ones makes a differential flame graph.
  Table<SiteId, std::optional<SiteId>> successors;
  // With them, for each change: its old sites, and its new ones.
  std::vector<std::array<std::vector<SiteId>, 2>> sites_of_changes;
};

struct DiffOptions {
  Metric metric = Metric::live;
  bool with_successors = false;
};

// Pairs the lines that allocate across a rebuild, and compares them. Swapping the arguments gives
// the mirror image. Throws if a side lacks the metric.
Diff diff_heaps(const HeapView& before, const HeapView& after, const DiffOptions& options = {});

// All that a heap holds, as a change from nothing.
Diff diff_from_nothing(const HeapView& heap, Metric metric);

// Bytes, or blocks if the metric is the count.
std::uint64_t measure_of(const Amount& amount, Metric metric);

// How far apart two measures are.
std::uint64_t distance_between(const Amount& before, const Amount& after, Metric metric);

}  // namespace cairn
