#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <span>
#include <vector>

#include "ledger/header.h"
#include "ledger/shared_word.h"

namespace cairn::jvm {

// Decides when to force a full collection, so that one of them comes close to the heap's peak.
//
// None is needed until what the last one left, plus all that was allocated since, is a step above
// the known peak (ledger::next_java_peak). Most of that is usually garbage, so the pacer learns how
// much of each site's bytes add to the heap, and collects more readily the likelier a new peak is.
// Collections that raise the peak are few, as it grows geometrically. The others are rationed.
class CollectionPacer {
 public:
  // Some allocated bytes, and how much they may have added to the heap.
  struct Growth {
    double allocated = 0;
    double at_highest_rates = 0;
    double at_recent_rates = 0;
  };
  // Throws std::bad_alloc.
  explicit CollectionPacer(std::size_t most_sites);
  CollectionPacer(const CollectionPacer&) = delete;
  CollectionPacer& operator=(const CollectionPacer&) = delete;
  ~CollectionPacer();

  // Any thread may call this, without a lock.
  void add(Growth& growth, std::uint32_t site, std::uint64_t bytes) const {
    const auto size = static_cast<double>(bytes);
    growth.allocated += size;
    growth.at_highest_rates += size * (1 - ledger::load(garbage_[site].lowest));
    growth.at_recent_rates += size * (1 - ledger::load(garbage_[site].recent));
  }

  // A thread gathers so many bytes before it calls `begin_if_due`.
  static constexpr double kReportBytes = 4096;

  // Takes a thread's growth, which ends with an object of `bytes` at `site`. If it returns true,
  // the caller must collect and then call `end`. Meanwhile other callers wait, so that they cannot
  // run past the peak while a concurrent collector works.
  bool begin_if_due(const Growth& growth, std::uint32_t site, std::uint64_t bytes);
  void end(bool has_collected);

  // After any full collection, forced or not. `live` is by site.
  void learn(std::span<const ledger::Site> sites, std::span<const ledger::Count> live);

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  // The share of a site's bytes that does not add to the heap: 0 until a collection has shown more.
  struct GarbageShare {
    double recent;
    double lowest;
  };

  // A site, as of the last full collection.
  struct History {
    std::uint64_t live_bytes = 0;
    std::uint64_t judged_bytes = 0;  // Live or collected.
    float highest_rate = 0;          // That was ever measured.
  };

  Seconds debt_at(Clock::time_point now) const;
  bool is_due(std::uint32_t site, std::uint64_t bytes);

  const std::size_t most_sites_;
  GarbageShare* const garbage_;  // By site. Only the pages in use take memory.

  // Never held over a call into the JVM.
  std::mutex mutex_;
  std::condition_variable has_ended_;
  std::vector<History> history_;
  std::uint64_t peak_bytes_ = 0;
  std::uint64_t left_bytes_ = 0;
  std::uint64_t largest_object_bytes_ = 0;
  Growth growth_;               // Since the last full collection.
  bool was_surprised_ = false;  // That collection left much more than the rates foretold.
  double retry_bytes_ = 0;      // After a refusal, the allocated growth at which to ask again.

  bool is_collecting_ = false;
  Clock::time_point began_;
  Seconds cpu_at_beginning_{};
  std::uint64_t peak_at_beginning_ = 0;
  Clock::time_point ended_;
  Seconds last_cost_{};
  Seconds allowance_{2};  // What is left for cheap collections, besides the ration.
  bool is_on_allowance_ = false;
  Seconds debt_{};  // The cost of collections, less their share of the time, as of `ended_`.
};

}  // namespace cairn::jvm
