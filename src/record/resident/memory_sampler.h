#pragma once

#include <map>

#include "record/resident/memory_watch.h"

namespace cairn {

// Samples the resident memory of a recording's processes within a budget of CPU time, and keeps
// the samples in their ledgers' notes.
class MemorySampler {
 public:
  explicit MemorySampler(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // The ledger must stay where it is until it is released.
  void watch(LedgerReader& ledger) { watches_.try_emplace(ledger.number(), folder_, ledger); }
  std::vector<MemorySample> release(std::uint32_t number);

  // Call it at every tick.
  void poll();
  // Brings the notes up to date now.
  void save();

 private:
  // A token bucket of CPU time: it gains a share of the time that passes, up to what it starts
  // with.
  struct Budget {
    std::int64_t one_part_in;
    std::int64_t most_nanoseconds;
    std::int64_t nanoseconds = most_nanoseconds;

    void earn(std::int64_t elapsed);
    template <class Work>
    void spend_on(const Work& work);
  };

  void read_most_changed();

  std::filesystem::path folder_;
  std::map<std::uint32_t, MemoryWatch> watches_;
  Budget counter_budget_{500, 2'000'000};
  Budget smaps_budget_{400, 2'000'000};
  std::uint64_t polled_ = 0;
  std::uint64_t saved_ = 0;
};

}  // namespace cairn
