#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "ledger/exit_report.h"

namespace cairn {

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
  bool add(std::uint32_t pid);
  void remove(std::uint32_t pid) { pidfds_.erase(pid); }
  bool has(std::uint32_t pid) const { return pidfds_.contains(pid); }

  // Those that have ended since the last call, and whose status can be had.
  std::vector<Ended> take_ended();

 private:
  std::map<std::uint32_t, Descriptor> pidfds_;
  std::optional<ProcessState> launcher_;
};

}  // namespace cairn
