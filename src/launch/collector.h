#pragma once

#include <functional>
#include <map>

#include "launch/census.h"
#include "launch/ended_ledgers.h"
#include "launch/follower.h"
#include "launch/jvm/java_launch.h"
#include "launch/memory/memory_sampler.h"
#include "launch/recording_folder.h"
#include "symbols/symbolizer.h"

namespace cairn {

// Keeps a recording's clock ticking, and hands its ledgers to a Follower as they come and go.
class Collector {
 public:
  Collector(RecordingFolder& folder, Symbolizer& symbolizer, Follower& follower)
      : folder_(folder), symbolizer_(symbolizer), follower_(follower) {}

  Census& census() { return census_; }

  // Also samples each process's resident memory, into its ledger's notes.
  void sample_memory() { sampler_.emplace(folder_.path()); }

  // The ledgers of this process wait for its ending, unless it execs.
  void await_ending_of(std::uint32_t pid) { awaited_pid_ = pid; }
  void note_awaited_ending(Ending ending, const ProcessState& last_state);

  // Whoever makes `is_done` true should ring the folder's bell.
  void follow_until(const std::function<bool()>& is_done);
  void poll();

  // Whether a process is running that is recorded, or is about to be.
  bool has_processes() const;
  void for_each_running(const std::function<void(LedgerReader&)>& visit);

 private:
  struct Followed {
    LedgerReader ledger;
    std::uint32_t modules_held = 1;
    bool is_in_census = false;
    // As the census has them. The program may write over the ledger's own.
    std::uint32_t pid = 0;
    std::uint64_t start_nanoseconds = 0;
  };

  // A process that let go of its ledger before its parent told how it had ended.
  struct Unexplained {
    std::uint32_t pid;
    std::uint64_t start_nanoseconds;
  };

  void note_late_endings();
  void open_new_ledgers();
  void hold_new_modules(Followed& followed);
  void add_to_census(Followed& followed);
  bool finish(Followed& followed);

  RecordingFolder& folder_;
  Symbolizer& symbolizer_;
  Follower& follower_;
  Census census_;
  std::map<std::uint32_t, Followed> ledgers_;
  EndedLedgers ended_{folder_.path()};
  std::map<std::uint32_t, Unexplained> unexplained_;
  std::optional<MemorySampler> sampler_;
  mutable JavaProspects java_prospects_{folder_.path()};
  std::uint32_t ledgers_seen_ = 0;
  std::uint32_t awaited_pid_ = 0;
  std::uint64_t newest_start_ = monotonic_nanoseconds();
};

}  // namespace cairn
