#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>
#include "base/descriptor.h"
#include "ledger/proc_files.h"
#include "ledger/session.h"

namespace cairn {

// Reads the session's ring of notices. It never waits: a writer may have been preempted or killed,
// and any process may have written over the ring.
class NoticeReader {
 public:
  // Those that have been completed since the last call. Each thread's come in order.
  std::vector<ledger::Notice> read(const ledger::Session& session);
  // Lets processes go on that wait for those to be read.
  void acknowledge(ledger::Session& session) const;

  bool has_lost_any() const { return has_lost_any_ || !unfinished_.empty(); }

 private:
  std::uint32_t next_ = 0;
  std::vector<std::uint32_t> unfinished_;
  bool has_lost_any_ = false;
};

// What /proc says of a process, which may be a zombie.
struct ProcessState {
  std::string name;
  ledger::ExitReport report;
  bool is_exiting = false;
  bool has_other_pid = false;      // In a pid namespace of its own.
  std::optional<int> wait_status;  // Of a zombie.
  std::uint64_t start_ticks = 0;
};

// Nothing if the process has gone, or /proc is not that of cairn's pid namespace.
std::optional<ProcessState> inspect_process(std::uint32_t pid);
std::vector<std::uint32_t> children_of(std::uint32_t pid);

// Learns from the kernel how processes end that are not cairn's children. Since Linux 6.15 a pidfd
// keeps the wait status; before, it can be read only while the process is a zombie.
class ProcessWatch {
 public:
  struct Ended {
    std::uint32_t pid;
    int wait_status;
    ProcessState state;  // Empty if it had been reaped.
  };

  // False if no such process has started since cairn did: the pid may be another namespace's.
  enum class Age : bool { younger_than_cairn, any };
  bool add(std::uint32_t pid, Age age = Age::younger_than_cairn);
  void remove(std::uint32_t pid) { pidfds_.erase(pid); }
  bool has(std::uint32_t pid) const { return pidfds_.contains(pid); }

  // Those that have ended since the last call, and whose status can be had.
  std::vector<Ended> take_ended();

 private:
  std::map<std::uint32_t, Descriptor> pidfds_;
  std::optional<ProcessState> launcher_;
};

// Tells whether any process is left that would bring a JVM into a recording, such as the `java &`
// of a start-up script that has already ended.
class PendingJvms {
 public:
  explicit PendingJvms(const std::filesystem::path& recording);

  bool are_any();

 private:
  bool find_one();

  std::string mark_;
  std::filesystem::path known_;  // In /proc.
};

}  // namespace cairn
