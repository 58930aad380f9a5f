#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "base/descriptor.h"
#include "record/ledger_reader/ledger_reader.h"
#include "record/resident/smaps_snapshot.h"

namespace cairn {

// The resident memory of one process over time: a few snapshots of smaps, and estimates between
// them.
class MemoryWatch {
 public:
  // The ledger must have its pid.
  MemoryWatch(const std::filesystem::path& folder, LedgerReader& ledger);

  // Adds an estimate, which is quick.
  void read_rss();
  // Adds an exact split, and corrects the estimates before it.
  void take_snapshot();

  // How much a new snapshot would improve the estimate, as of the last reading of the counters.
  struct Need {
    // The process rests a tenth or more above its highest snapshot. That is rare, since each time
    // raises the bar, and so it is not held to the budget.
    bool is_resting_high = false;
    bool is_pressing = false;  // Resident memory is at a new high, and its split is not known.
    std::int64_t bytes = 0;    // 0 if next to nothing has changed.
    auto operator<=>(const Need&) const = default;
  };
  Need need() const;

  // At most kMostMemorySamples: the highest of each stretch of time, and the newest.
  std::vector<MemorySample> samples() const;
  // Whether they have changed since the last call.
  bool take_change() { return std::exchange(has_changed_, false); }

 private:
  struct Entry {
    MemorySample sample;
    RssCounters counters;
    std::int64_t distance;  // From the snapshot that the estimate rests on.
  };

  std::optional<RssCounters> read_counters();
  std::optional<RssCounters> read_statm();
  std::uint64_t microseconds() const;
  void add_missed_peak();
  const SmapsSnapshot& nearest_snapshot() const;
  static Entry estimated(const SmapsSnapshot& snapshot, const RssCounters& counters,
                         std::uint64_t microseconds);
  void add(const Entry& entry);

  LedgerReader& ledger_;
  std::filesystem::path ledger_path_;
  std::uint32_t pid_;
  std::filesystem::path process_folder_;
  Descriptor totals_;
  std::optional<RssCounters> counters_;
  std::optional<SmapsSnapshot> latest_;
  SmapsSnapshot highest_;
  std::vector<Entry> entries_;
  MemorySample newest_;
  std::int64_t most_resident_bytes_ = 0;
  std::uint64_t moved_microseconds_ = 0;  // When the counters last changed.
  std::uint64_t peak_checked_microseconds_ = 0;
  std::uint64_t stretch_microseconds_ = 1000;
  bool has_changed_ = false;
};

}  // namespace cairn
