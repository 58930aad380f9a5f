#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "base/descriptor.h"
#include "launch/memory/survey.h"
#include "launch/reading/ledger_reader.h"

namespace cairn {

// The resident memory of one process over time: a few surveys, and estimates between them.
class MemoryWatch {
 public:
  // The ledger must have its pid.
  MemoryWatch(const std::filesystem::path& folder, LedgerReader& ledger);

  void glance();
  void survey();

  // What a survey would add, as of the last glance.
  struct Need {
    bool is_pressing = false;  // The process is at a new height, and it is not known why.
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
    Glance glance;
    std::int64_t distance;  // From the survey that it rests on.
  };

  std::optional<Glance> read_glance();
  std::uint64_t microseconds() const;
  void add_missed_peak();
  const Survey& nearest_survey() const;
  static Entry estimated(const Survey& survey, const Glance& glance, std::uint64_t microseconds);
  void add(const Entry& entry);

  LedgerReader& ledger_;
  std::filesystem::path ledger_path_;
  std::uint32_t pid_;
  Descriptor totals_;
  std::optional<Glance> glance_;
  std::optional<Survey> latest_;
  Survey highest_;
  std::vector<Entry> entries_;
  MemorySample newest_;
  std::int64_t most_resident_bytes_ = 0;
  std::uint64_t peak_checked_microseconds_ = 0;
  std::uint64_t stretch_microseconds_ = 1000;
  bool has_changed_ = false;
};

}  // namespace cairn
