#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "record/resident/process_memory.h"

namespace cairn {

// One mapping, as /proc/PID/smaps has it.
struct SmapsEntry {
  AddressSpan span;
  bool is_inaccessible = false;
  std::string path;
  std::string flags;
  std::uint64_t resident_bytes = 0;
  std::uint64_t private_bytes = 0;
  std::uint64_t swapped_bytes = 0;

  bool has_flag(const char* flag) const { return flags.find(flag) != std::string::npos; }
  bool is_anonymous() const { return path.empty() || path.starts_with("[anon:"); }
  bool is_recorder() const { return path.find("/libcairn-recorder.so") != std::string::npos; }
  bool is_shared_memory() const {
    return path.starts_with("/dev/zero") || path.starts_with("/SYSV") ||
           path.starts_with("/memfd:") || path.starts_with("[anon_shmem:");
  }
};

// By rising address. Empty if the process cannot be read.
std::vector<SmapsEntry> read_smaps_entries(std::uint32_t pid);

}  // namespace cairn
