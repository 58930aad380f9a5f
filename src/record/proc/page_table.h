#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "base/descriptor.h"
#include "record/proc/mappings.h"

namespace cairn {

// A process's /proc/PID/pagemap.
class PageTable {
 public:
  enum class Pages : std::uint8_t {
    resident,
    written,  // By the process, and in memory or swapped out. No other can hold a pointer.
  };

  // `folder` is the process's in /proc.
  explicit PageTable(const std::filesystem::path& folder);

  bool is_open() const { return static_cast<bool>(file_); }
  // Appends such pages among those that `range` touches, and joins neighbours. False if the table
  // cannot be read, as after the process has ended.
  [[nodiscard]] bool find(Pages wanted, RemoteRange range, std::vector<RemoteRange>& ranges) const;

 private:
  Descriptor file_;
};

}  // namespace cairn
