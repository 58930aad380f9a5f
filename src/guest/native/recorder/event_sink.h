#pragma once

#include <cstdint>
#include <string_view>

#include "guest/base/mutex.h"
#include "guest/session/ledger_file.h"
#include "ledger/aggregator.h"

namespace cairn::guest {

// Takes events in their true order, gives them their times, and applies them to the ledger.
// Whoever calls it holds `mutex`, or is the only thread.
class EventSink {
 public:
  Mutex mutex;

  void start();

  // Whether this recording needs `apply_in_detail`: it has a journal, the instruction clock or
  // samples.
  bool is_detailed() const { return is_detailed_; }

  [[gnu::always_inline]] void apply(LedgerFile& file, const ledger::Event& event,
                                    std::uint64_t weight = 1) {
    if (aggregator_.apply(file, event, weight)) [[unlikely]] {
      close_full_interval();
    }
  }
  // `stamp` is 0 for an event that was not logged.
  void apply_in_detail(const ledger::Event& event, std::uint64_t stamp = 0);

  // Whether time has passed since the last event. Any thread may ask. cairn raises a shared tick,
  // so that an event need not ask the kernel for the time.
  bool is_behind() const { return ledger::load(*tick_) != ledger::load(seen_tick_); }
  // Reads the time. Call it before an event, once all earlier ones are applied.
  void catch_up();

  void add_mark(std::string_view name);
  void note_fork(std::uint32_t child_ledger);

 private:
  void set_time(std::uint64_t microseconds);
  void close_full_interval();
  void close_interval();
  void write_journal(ledger::JournalEntry entry);
  bool wait_for_journal_room();

  // Other threads read these two at every event, and the rest changes more often.
  alignas(64) const std::uint32_t* tick_ = nullptr;
  std::uint32_t seen_tick_ = 0;

  alignas(64) ledger::Aggregator aggregator_;
  std::uint64_t interval_ends_microseconds_ = 0;
  std::uint64_t interval_ends_instructions_ = 0;
  bool is_detailed_ = false;
  bool has_journal_ = false;
  std::uint32_t journal_room_ends_ = 0;
};

}  // namespace cairn::guest
