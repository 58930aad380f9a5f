#pragma once

// With several threads, each writes its events to a log of its own. A shared number cuts time into
// batches, and a log has one thread's events of one batch. When the thread is done with a large log
// it adds up the events itself, so that little is left for whoever counts the batch (batch.h).

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

#include "ledger/event.h"

namespace cairn::ledger {

struct LoggedEvent {
  // Orders the events of a batch, and rises within a log, except that a realloc's two events share
  // one. It is the instruction clock's, if that runs.
  std::uint64_t stamp;
  Event event;
};

// What some events of one log did to a site.
struct SiteSum {
  std::array<std::uint64_t, 2> bytes;  // Allocated, and freed.
  std::uint32_t site;
  std::array<std::uint16_t, 2> blocks;
  std::uint16_t short_lived_blocks;

  Count allocated() const { return {bytes[0], blocks[0]}; }
  Count freed() const { return {bytes[1], blocks[1]}; }

  // Without branches, since allocations and frees alternate at random.
  [[gnu::always_inline]] void add(const Event& event) {
    const std::size_t side = event.kind == Event::allocation ? 0 : 1;
    bytes[side] += event.size;
    blocks[side] = static_cast<std::uint16_t>(blocks[side] + event.count(1).blocks);
    short_lived_blocks = static_cast<std::uint16_t>(short_lived_blocks + event.is_short_lived);
  }
};

// What some events did to the heap's Level.
struct LevelChange {
  std::int64_t bytes;
  std::int64_t overhead_bytes;
  std::uint64_t moved_bytes;

  [[gnu::always_inline]] void add(const Event& event, Allocator allocator) {
    const auto overhead = static_cast<std::int64_t>(ledger::overhead_bytes(event.size, allocator));
    bytes += event.growth_bytes();
    overhead_bytes += overhead * event.sign();
    moved_bytes += event.size;
  }
  void apply_to(Level& level) const {
    level.bytes += static_cast<std::uint64_t>(bytes);
    level.overhead_bytes += static_cast<std::uint64_t>(overhead_bytes);
    level.moved_bytes += moved_bytes;
  }
};

// How one thread changed the heap's size in a short stretch of stamps.
struct Window {
  std::uint64_t stamp;  // Any of its events'.
  std::int64_t net_bytes;
  std::int64_t highest_bytes;  // The most that the net change was at any time; at least 0.

  void append(std::int64_t net, std::int64_t highest) {
    highest_bytes = std::max(highest_bytes, net_bytes + highest);
    net_bytes += net;
  }
};

// Stamps are in one window if they differ only in so many low bits. As that number never falls when
// the range widens, a log's window always lies within one of its batch's.
inline constexpr std::size_t kMostWindows = 129;
constexpr unsigned window_bits(std::uint64_t first_stamp, std::uint64_t last_stamp) {
  return static_cast<unsigned>(std::bit_width((last_stamp - first_stamp) / (kMostWindows - 1)));
}

// Every thread starts with small logs. A large one is followed in its table by a LogSummary.
inline constexpr std::uint32_t kSmallLog = 128;
inline constexpr std::uint32_t kLargeLog = 4096;

struct alignas(sizeof(LoggedEvent)) LogSummary {
  static constexpr std::uint32_t kMostSums = kLargeLog / 2;

  LevelChange change;
  std::uint32_t window_count;
  std::uint32_t sum_count;  // 0 if the events have too many sites.
  std::array<Window, kMostWindows> windows;
  std::array<std::uint16_t, 2 * kMostSums> index;  // The writer's: a hash table of sums, from 1.
  std::array<SiteSum, kMostSums> sums;

  // `events` is not empty. One pass does it all, since the processor can overlap the parts.
  void write(std::span<const LoggedEvent> events, Allocator allocator) {
    const unsigned bits = window_bits(events.front().stamp, events.back().stamp);
    const std::size_t mask = std::min(std::bit_ceil(2 * events.size()), index.size()) - 1;
    std::fill_n(index.begin(), mask + 1, 0);
    LevelChange total{};
    Window* last_window = windows.data();
    Window window{events.front().stamp, 0, 0};
    std::uint32_t count = 0;
    for (const LoggedEvent& logged : events) {
      const Event event = logged.event;
      if ((logged.stamp ^ window.stamp) >> bits != 0) [[unlikely]] {
        *last_window++ = std::exchange(window, {logged.stamp, 0, 0});
      }
      window.append(event.growth_bytes(), event.growth_bytes());
      total.add(event, allocator);
      sum_of(event.site, mask, count).add(event);
    }
    *last_window = window;
    change = total;
    window_count = static_cast<std::uint32_t>(last_window + 1 - windows.data());
    sum_count = count <= kMostSums ? count : 0;
  }

 private:
  // Once there are too many sites, `count` says so, and the sums mean nothing.
  [[gnu::always_inline]] SiteSum& sum_of(std::uint32_t site, std::size_t mask,
                                         std::uint32_t& count) {
    std::size_t slot = site & mask;
    for (; index[slot] != 0; slot = (slot + (site >> 11 | 1)) & mask) {
      if (SiteSum& sum = sums[index[slot] - 1]; sum.site == site) [[likely]]
        return sum;
    }
    if (count++ >= kMostSums) return sums.back();
    index[slot] = static_cast<std::uint16_t>(count);
    return sums[count - 1] = {.site = site};
  }
};

// The rows of kLoggedEvents that a log takes up.
constexpr std::uint32_t rows_of_log(std::uint32_t capacity) {
  return capacity + (capacity == kLargeLog ? sizeof(LogSummary) / sizeof(LoggedEvent) : 0);
}

struct Log {
  enum State : std::uint32_t { unused, open, sealed, summarized };

  alignas(64) std::uint32_t written;

  alignas(64) State state;
  std::uint32_t first_event;  // In kLoggedEvents.
  std::uint32_t capacity;
  std::uint32_t next_unused;  // The writer's.
  std::uint64_t batch;
  std::uint64_t microseconds;  // The date of its events.

  // Whoever counts the batch writes these.
  std::uint32_t applied;
  std::uint32_t sums_applied;  // If it is not 0, the sums are being applied in place of the events.
  std::uint32_t batch_end;     // Where the events end that are being applied out of order.
};

}  // namespace cairn::ledger
