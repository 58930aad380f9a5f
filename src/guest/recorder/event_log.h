#pragma once

#include <cstdint>

#include "guest/recorder/books.h"
#include "guest/recorder/instruction_clock.h"
#include "guest/recorder/launcher_link.h"

namespace cairn::guest {

// With several threads, each logs its events with a stamp, and whoever fills a log merges all
// logs into the books, up to the present stamp. An event that is stamped but not yet published
// is left for the next merge: its call has not returned, so nothing can depend on it.
class EventLog {
 public:
  static std::uint64_t stamp() {
    if (launcher.settings().order_by_cycles) return cpu::ordered_cycles();
    return launcher.settings().count_instructions ? instruction_clock.stamp()
                                                  : ledger::increment(shared_counter);
  }

  // Makes room for the two events of a realloc. False if recording has stopped.
  bool prepare() { return (written_ + 2 <= merge_at_ && !books.is_behind()) || prepare_slowly(); }
  void add(std::uint64_t time, const ledger::Event& event) {
    events_[written_++ & mask_] = {time,       event.address, event.size,
                                   event.site, event.kind,    event.short_lived};
  }
  void publish() const { ledger::publish(row_->written, written_); }

  // The caller holds the books' mutex.
  static void merge_all();
  // For a new ledger.
  static void forget_all();
  static void release_all();

 private:
  bool prepare_slowly();
  bool open();
  bool enlarge();
  bool take_buffer(std::uint32_t capacity);

  alignas(64) static inline constinit std::uint64_t shared_counter = 0;

  ledger::Event* events_ = nullptr;
  ledger::Log* row_ = nullptr;
  std::uint64_t written_ = 0;
  std::uint64_t merge_at_ = 0;
  std::uint64_t mask_ = 0;
};

}  // namespace cairn::guest
