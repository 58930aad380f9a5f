#pragma once

// With several threads, each writes its events to a log of its own, with a stamp. Whoever fills a
// log merges all logs in order, up to the present stamp. An event that is stamped but not yet
// published is left for the next merge: its call has not returned, so nothing can depend on it.

#include <cstdint>

#include "guest/base/system.h"
#include "ledger/event.h"
#include "ledger/shared_word.h"

namespace cairn::guest {

class EventLog {
 public:
  // Whether the two events of a realloc can be added without a call of `make_room`.
  bool has_room() const { return written_ + 2 <= merge_at_; }
  // Merges the logs if it must. False if recording has stopped.
  bool make_room();

  void add(std::uint64_t stamp, const ledger::Event& event) {
    events_[written_++ & mask_] = {stamp, event};
  }
  void publish() const { ledger::publish(row_->written, written_); }

 private:
  bool open();
  bool take_buffer(std::uint32_t capacity);

  ledger::LoggedEvent* events_ = nullptr;
  ledger::Log* row_ = nullptr;
  std::uint64_t written_ = 0;
  std::uint64_t merge_at_ = 0;
  std::uint64_t mask_ = 0;
};

// What the logs share. Only `stamp` may be called without the mutex of the EventSink.
class LogMerger {
 public:
  void start(bool stamps_are_cycles) {
    stamps_are_cycles_ = stamps_are_cycles;
    large_logs_ = 0;
  }
  void release();

  std::uint64_t stamp() { return stamps_are_cycles_ ? cpu::ordered_cycles() : counted_stamp(); }
  void merge_all();

  // False if there is no memory.
  bool prepare();
  // Whether one more log may be a large one.
  bool grant_large_log();

  struct Backlog;

 private:
  std::uint64_t counted_stamp();
  template <bool kIsDetailed>
  void merge(std::size_t count, std::uint64_t present);

  bool stamps_are_cycles_ = false;
  Backlog* backlogs_ = nullptr;
  std::uint32_t large_logs_ = 0;
  alignas(64) std::uint64_t shared_counter_ = 0;
};

}  // namespace cairn::guest
