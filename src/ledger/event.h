#pragma once

// A change to the heap, and the two kinds of ring in which events wait: a thread's log, until they
// are merged with other threads', and the journal, until `cairn massif` has read them.

#include <algorithm>
#include <cstdint>

#include "ledger/rows.h"

namespace cairn::ledger {

// How many blocks a sampled one stands for: the inverse of its chance of being picked. One of over
// half the interval is always picked. With an interval of 0, so is every block.
constexpr std::uint64_t blocks_per_sample(std::uint64_t size, std::uint32_t sample_bytes) {
  return size >= sample_bytes ? 1 : sample_bytes / std::max<std::uint64_t>(size, 1);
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
};

struct LoggedEvent {
  std::uint64_t stamp;  // Orders the events of all threads. The instruction clock's, if it runs.
  Event event;
};

// One thread's ring. The counts only grow.
struct Log {
  alignas(64) std::uint64_t written;
  alignas(64) std::uint64_t applied;
  std::uint32_t first_event;  // In kLoggedEvents.
  std::uint32_t capacity;     // A power of two.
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
