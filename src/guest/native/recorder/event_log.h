#pragma once

// The threads' logs; ledger/log.h has the design. Whoever ends a batch counts
// the earlier ones, unless another thread is at it already, and the logs then pile up; see
// `give_way`.
//
// An event that is not yet published when its batch is counted goes with a later one: its call has
// not returned, so nothing can depend on it.

#include <algorithm>
#include <cstdint>

#include "guest/base/system.h"
#include "ledger/batch.h"

namespace cairn::guest {

// The log that a thread is writing.
class EventLog {
 public:
  // Whether the two events of a realloc can be added without a call of `renew`.
  bool has_room(std::uint64_t batch) const { return batch == batch_ && written_ + 2 <= capacity_; }
  // Seals the log and opens another. False if recording has stopped.
  bool renew();

  // The events share a stamp.
  template <class... Events>
  [[gnu::always_inline]] void add(std::uint64_t stamp, const Events&... events) {
    stamp_ = std::max(stamp, stamp_ + 1);
    ((events_[written_++] = {stamp_, events}), ...);
    ledger::publish(row_->written, written_);
  }

  struct Position {
    std::uint64_t batch;
    std::uint32_t log;  // The row.
    std::uint32_t written;
  };
  Position position() const { return {batch_, number_, written_}; }

  // For a log whose thread ended in the middle of `add`.
  void drop_unpublished() { written_ = row_ == nullptr ? 0 : row_->written; }

 private:
  void seal();

  ledger::LoggedEvent* events_ = nullptr;
  ledger::Log* row_ = nullptr;
  std::uint64_t batch_ = 0;
  std::uint64_t stamp_ = 0;
  std::uint32_t written_ = 0;
  std::uint32_t capacity_ = 0;
  std::uint32_t number_ = 0;
  std::uint32_t filled_logs_ = 0;
  bool has_large_logs_ = false;
};

// What the logs share.
class Logs {
 public:
  void start(bool stamps_are_cycles);
  void release();

  std::uint64_t stamp() { return stamps_are_cycles_ ? cpu::ordered_cycles() : counted_stamp(); }
  std::uint64_t batch() const { return std::atomic_ref(const_cast<std::uint64_t&>(batch_)).load(); }

  // Ends the batch, counts every event so far, and returns that batch's number. The caller holds
  // the mutex of the EventSink.
  std::uint64_t count_all();
  // The same without the mutex, unless another thread is counting.
  void try_to_count_all() { try_to_count_through(ledger::increment(batch_)); }

 private:
  friend EventLog;

  // The head of a list of unused logs. The tag tells a log that was taken and has come back.
  struct alignas(8) UnusedLogs {
    std::uint32_t first;  // From 1.
    std::uint32_t tag;
  };

  std::uint64_t counted_stamp();
  bool take_log(std::uint32_t capacity, std::uint32_t& number);
  void give_back(ledger::Log& log, std::uint32_t number);
  void start_batch_for_tick();
  bool try_to_count_through(std::uint64_t batch);
  void give_way();
  void count_through(std::uint64_t batch);
  std::span<ledger::Backlog> collect_backlogs(std::uint64_t batch);
  void count_batch(std::span<ledger::Backlog> backlogs);

  // Every event reads these.
  alignas(64) std::uint64_t batch_ = 0;
  bool stamps_are_cycles_ = false;

  alignas(64) std::uint64_t microseconds_ = 0;  // The date of the open batch.
  std::array<UnusedLogs, 2> unused_{};          // The small ones, and the large.
  std::uint32_t threads_with_large_logs_ = 0;
  std::atomic<std::uint64_t> sealed_bytes_ = 0;
  std::uint64_t batch_at_progress_ = 0;  // The one that was open when counting last got further.

  // For whoever holds the mutex.
  alignas(64) ledger::Backlog* backlogs_ = nullptr;
  std::uint64_t counted_batch_ = 0;
  std::uint32_t slow_batches_ = 0;  // Batches in a row that took longer to count than to log.
  ledger::BatchPlanner planner_;

  alignas(64) std::uint64_t shared_counter_ = 0;
};

}  // namespace cairn::guest
