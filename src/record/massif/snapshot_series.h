#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>
#include "profile/profile.h"

namespace cairn::massif {

// The options that decide what is counted, and when a snapshot is taken.
struct Rules {
  Subject subject = Subject::heap_blocks;
  TimeUnit time_unit = TimeUnit::milliseconds;
  std::uint32_t heap_admin_bytes = 8;
  std::uint32_t alignment = 16;  // Sizes are rounded up to it.
  double peak_inaccuracy_percent = 1.0;
  std::uint32_t detailed_frequency = 10;
  std::uint32_t max_snapshots = 100;  // At least 10.
};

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

struct Reading {
  std::uint64_t time = 0;  // In the rules' unit.
  std::uint64_t useful_bytes = 0;
  std::uint64_t extra_bytes = 0;
  std::uint64_t stack_bytes = 0;
  std::uint64_t milliseconds = 0;  // To fall back on, where time is in instructions.

  std::uint64_t total_bytes() const { return useful_bytes + extra_bytes + stack_bytes; }
  bool operator==(const Reading&) const = default;
};

// The snapshots taken so far. It says when the next is due, and drops half when it is full.
class SnapshotSeries {
 public:
  enum class Kind : std::uint8_t { plain, detailed, peak };
  struct Entry {
    Reading reading;
    Kind kind;
    SiteChanges changes;  // Since the last entry that is not plain. None if this one is.
  };

  explicit SnapshotSeries(const Rules& rules) : rules_(rules) {}

  bool is_due(std::uint64_t time) const { return time >= next_time_; }
  Kind next_kind() const {
    return plain_in_a_row_ + 1 == rules_.detailed_frequency ? Kind::detailed : Kind::plain;
  }
  // Whether this beats the recorded peak by more than the allowed inaccuracy.
  bool is_new_peak(std::uint64_t total_bytes) const { return total_bytes > bytes_to_beat_; }
  std::uint64_t peak_bytes() const { return peak_bytes_; }

  // What the next entry that is not plain will hold.
  SiteChanges& open_changes() { return open_changes_; }
  void take(const Reading& reading, Kind kind);

  // Puts the snapshots so far on that axis.
  void fall_back_on_milliseconds();

  std::vector<Entry>& entries() { return entries_; }

 private:
  void note_peak(std::uint64_t total_bytes);
  bool is_safe(std::size_t index) const;
  std::vector<std::size_t> choose_survivors() const;
  void cull();

  Rules rules_;
  std::vector<Entry> entries_;
  SiteChanges open_changes_;
  std::uint64_t spacing_ = 0;
  std::uint64_t next_time_ = 0;
  std::uint64_t peak_bytes_ = 0;
  std::uint64_t bytes_to_beat_ = 0;
  std::uint32_t plain_in_a_row_ = 0;
};

}  // namespace cairn::massif
