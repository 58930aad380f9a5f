#pragma once

#include <functional>
#include <map>
#include "profile/process.h"
#include "record/ledger_reader/ledger_reader.h"
#include "record/resident/memory_sampler.h"
#include "record/session/ended_ledgers.h"
#include "record/session/process_table.h"
#include "record/session/process_watch.h"
#include "record/session/recording_folder.h"
#include "record/symbols/symbolizer.h"

namespace cairn {

// What a command does with the ledgers of a recording. It deals with DamagedLedger itself.
class Follower {
 public:
  virtual ~Follower() = default;

  // For each ledger in use, at every tick and whenever a process asks. Its pid may still be 0.
  virtual void poll(LedgerReader& /*ledger*/) {}

  // Once for each ledger, before it is put away; a parent's may come after its child's. If the
  // ending is unknown, the process did not leave through libc, and was most likely killed.
  virtual void finish(LedgerReader& ledger, Ending ending, std::uint64_t end_nanoseconds) = 0;

  // Instead, for a ledger that was made for a fork that failed.
  virtual void discard(const LedgerReader& /*ledger*/) {}
};

// Keeps a recording's clock ticking, and hands its ledgers to a Follower as they come and go.
class Collector {
 public:
  // Call it before the first process joins the recording.
  Collector(RecordingFolder& folder, Symbolizer& symbolizer, Follower& follower)
      : folder_(folder), symbolizer_(symbolizer), follower_(follower) {
    processes_seen_.take_settings(folder.settings(), folder.session().first_pid);
  }

  ProcessTable& process_table() { return processes_seen_; }

  // Also samples each process's resident memory, into its ledger's notes.
  void sample_memory() { sampler_.emplace(folder_.path()); }

  // For processes in another pid namespace. The function gives 0 for one that it cannot find.
  void translate_pids(std::function<std::uint32_t(std::uint32_t)> outer_pid_of) {
    outer_pid_of_ = std::move(outer_pid_of);
  }

  // The ledgers of this process wait for its ending, unless it execs.
  void await_ending_of(std::uint32_t pid) { awaited_pid_ = pid; }
  void note_awaited_ending(Ending ending, const ProcessState& last_state);

  // `follow_until` calls `job` whenever that much time has passed since its last call ended.
  void repeat(std::uint64_t nanoseconds, std::function<void()> job) {
    repeated_ = {std::move(job), nanoseconds, monotonic_nanoseconds() + nanoseconds};
  }

  // Whoever makes `is_done` true should wake the launcher through the folder.
  void follow_until(const std::function<bool()>& is_done);
  void poll();

  // Whether a process is running that is recorded, or is about to be.
  bool has_processes() const;
  void for_each_running(const std::function<void(LedgerReader&)>& visit);

 private:
  struct Followed {
    LedgerReader ledger;
    std::uint32_t modules_held = 1;
    bool is_listed = false;
    // As the ProcessTable has them. The program may write over the ledger's own.
    std::uint32_t pid = 0;
    std::uint64_t start_nanoseconds = 0;
  };

  // A process that let go of its ledger before its parent told how it had ended.
  struct Unexplained {
    std::uint32_t pid;
    std::uint64_t start_nanoseconds;
  };

  struct Repeated {
    std::function<void()> job;
    std::uint64_t pause_nanoseconds = 0;
    std::uint64_t due_nanoseconds = UINT64_MAX;
  };

  void note_late_endings();
  void open_new_ledgers();
  void hold_new_modules(Followed& followed);
  void add_to_process_table(Followed& followed);
  bool finish(Followed& followed);

  RecordingFolder& folder_;
  Symbolizer& symbolizer_;
  Follower& follower_;
  ProcessTable processes_seen_;
  std::map<std::uint32_t, Followed> ledgers_;
  EndedLedgers ended_{folder_.path()};
  std::map<std::uint32_t, Unexplained> unexplained_;
  std::optional<MemorySampler> sampler_;
  Repeated repeated_;
  std::function<std::uint32_t(std::uint32_t)> outer_pid_of_;
  mutable PendingJvms pending_jvms_{folder_.path()};
  std::uint32_t ledgers_seen_ = 0;
  std::uint32_t awaited_pid_ = 0;
  std::uint64_t newest_start_ = monotonic_nanoseconds();
};

}  // namespace cairn
