#pragma once

#include <cstdint>
#include <vector>

#include "base/descriptor.h"
#include "record/trace/remote_process.h"

namespace cairn {

// A process's /proc/PID/pagemap. Both functions append ranges, and join those that touch.
class PageTable {
 public:
  // Throws an Error if it cannot be read.
  explicit PageTable(const RemoteProcess& process);

  void add_resident(RemoteRange range, std::vector<RemoteRange>& ranges) const;
  // The pages that the process has written, in memory or swapped out. No other can hold a pointer.
  void add_written(RemoteRange range, std::vector<RemoteRange>& ranges) const;

 private:
  void add(RemoteRange range, bool (*is_wanted)(std::uint64_t entry),
           std::vector<RemoteRange>& ranges) const;

  Descriptor file_;
};

}  // namespace cairn
