#pragma once

// A change to the heap, and the journal, a ring in which changes wait for `cairn massif`.

#include <algorithm>
#include <bit>
#include <cstdint>

#include "ledger/rows.h"

namespace cairn::ledger {

// A smaller block is picked as if it had this size, which bounds the error of counts.
inline constexpr std::uint64_t kLeastSampledBytes = 32;

// How many blocks a sampled one stands for: the inverse of its chance of being picked. One of over
// half the interval is always picked. With an interval of 0, so is every block.
constexpr std::uint64_t blocks_per_sample(std::uint64_t size, std::uint32_t sample_bytes) {
  size = std::max(size, kLeastSampledBytes);
  return size >= sample_bytes ? 1 : sample_bytes / size;
}

// Whose overhead to estimate for each block.
enum class Allocator : std::uint32_t { none, glibc, size_classes };

// An estimate of what a block costs beyond the bytes requested.
constexpr std::uint64_t overhead_bytes(std::uint64_t size, Allocator allocator) {
  if (allocator == Allocator::glibc) [[likely]] {
    // A chunk has an 8-byte size field, and is a multiple of 16 bytes and at least 32.
    const std::uint64_t chunk = (size + 8 + 15) & ~std::uint64_t{15};
    return (chunk < 32 ? 32 : chunk) - size;
  }
  if (allocator == Allocator::none) return 0;
  // jemalloc, tcmalloc and mimalloc have about four size classes to each doubling.
  if (size <= 8) return 8 - size;
  const std::uint64_t step = size <= 64 ? 16 : size > 65536 ? 4096 : std::bit_floor(size - 1) / 4;
  return -size & (step - 1);
}

struct Event {
  enum Kind : std::uint8_t {
    allocation,
    release,
    resize_from,  // A realloc is this and then, at once, an allocation.
    trim,         // A part of a mapping goes, and the rest still counts as one block.
    stack,        // The threads' stacks, as one block with no address or site, have a new size.
  };

  std::uint64_t address;
  std::uint64_t size;
  std::uint32_t site;
  Kind kind;
  // Not bools, since a damaged ledger can hold any byte here.
  std::uint8_t is_short_lived;  // The block was its thread's newest.
  std::uint8_t is_announced;    // By a Valgrind client request, whose sizes Massif does not round.

  Count count(std::uint64_t weight) const { return {size * weight, kind == trim ? 0 : weight}; }
  // Not for a `stack`.
  std::int64_t sign() const { return 2 * std::int64_t{kind == allocation} - 1; }
  std::int64_t growth_bytes() const { return static_cast<std::int64_t>(size) * sign(); }
};

struct JournalEntry {
  enum Kind : std::uint8_t { of_event, of_tick, of_fork };
  struct Tick {
    std::uint64_t microseconds;
    std::uint64_t has_clock_stopped;
  };

  std::uint64_t kind : 2;
  std::uint64_t instructions : 62;  // 0 unless they are counted.
  union {
    Event event;
    Tick tick;
    std::uint32_t child_ledger;
  };
};

}  // namespace cairn::ledger
