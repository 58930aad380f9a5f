#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <vector>

#include "ledger/header.h"
#include "profile/process.h"

namespace cairn {

// What can be read in a few microseconds. The resident bytes include cairn's own.
struct RssCounters {
  std::int64_t private_bytes = 0;  // Anonymous pages, in whichever mapping.
  std::int64_t shared_bytes = 0;   // Files and shared memory.
  std::int64_t ledger_bytes = 0;   // The ledger's file.
  std::int64_t live_bytes = 0;     // Heap blocks, with their overhead.
  std::int64_t mapped_bytes = 0;

  std::int64_t resident_bytes() const { return private_bytes + shared_bytes; }
};

// For each kind of memory, the resident bytes that live blocks do not account for.
using UnattributedBytes = std::array<double, 6>;

// Where each resident page of a process is. The kernel walks its page tables for that.
struct SmapsSnapshot {
  RssCounters totals;
  MemorySample split;
  std::uint64_t shared_anonymous_bytes = 0;  // A part of the split's anonymous bytes.
  std::uint64_t own_private_bytes = 0;
  std::int64_t heap_per_shadow = 8;         // For a heap of small blocks.
  UnattributedBytes unattributed_before{};  // At the snapshot before this one.
  // An address in each mapping of another allocator than glibc's, which keeps it when it is empty.
  std::vector<std::uint64_t> heap_addresses;
};

// Nothing, if the process with the header's pid cannot be read or is not that ledger's.
std::optional<SmapsSnapshot> read_smaps(const std::filesystem::path& process_folder,
                                        const ledger::Header& header,
                                        const std::filesystem::path& ledger_path,
                                        const RssCounters& counters,
                                        const std::vector<std::uint64_t>& heap_addresses);

}  // namespace cairn
