#pragma once

// For a scan, the recorder forks a copy of the process, which lists its blocks and then sleeps
// while cairn reads it. docs/internals/scan.md has the steps.

#include <array>
#include <cstdint>

namespace cairn::ledger {

// The values of Header::scan_step. The recorder and cairn take turns to change it.
enum ScanStep : std::uint32_t {
  kNoScan,
  kScanAskedNearPeak,
  kScanAskedAtExit,
  kThreadsStopped,
  kCopyMade,
};

struct ListedBlock {
  std::uint64_t address : 48;
  std::uint64_t slack : 16;  // The bytes after `size` that the program may use too, if known.
  std::uint64_t size : 40;
  std::uint64_t site : 24;

  std::uint64_t usable_end() const { return std::uint64_t{address} + size + slack; }
};

// In the recorder's own memory, and so in the copy's.
struct HeapCopy {
  enum class Listing : std::uint32_t { under_way, done, no_memory };

  std::uint64_t start_nanoseconds;  // The ledger's, which shows that this is its process.
  std::uint64_t make;               // long make(), which gives the copy's pid or -errno.
  // These are offsets from a thread pointer. The recorder's own variables point to recent blocks.
  std::uint64_t own_locals_offset;
  std::uint64_t own_locals_bytes;
  std::uint64_t resizing_offset;  // Of a byte that is set while realloc has a block.

  // The thread that made the copy, as it was when it entered the recorder.
  std::uint64_t stack_pointer;
  std::uint64_t thread_pointer;
  std::array<std::uint64_t, 40> registers;
  std::uint32_t may_be_on_coroutine;

  std::uint32_t are_blocks_zeroed;
  std::uint32_t has_pool_blocks;
  std::uint32_t may_have_headers;  // An operator new may give an address within malloc's block.
  std::uint32_t has_python;
  std::uint64_t blocks;  // The address of the list, which is in no order.
  std::uint64_t block_count;
  Listing listing;
  std::uint32_t is_adopted;  // cairn sets it once the copy is sure to die with cairn.
  std::uint32_t is_wanted;   // cairn sets it to get the list. Most copies of peaks are never read.
};

}  // namespace cairn::ledger
