#pragma once

#include <cstdint>
#include <string_view>

#include "guest/base/mutex.h"
#include "guest/session/ledger_file.h"
#include "ledger/batch.h"

namespace cairn::guest {

// Gives events their times, and applies them to the ledger.
// Whoever calls it holds `mutex`, or is the only thread.
class EventSink {
 public:
  Mutex mutex;

  // False if the ledger has no room.
  [[nodiscard]] bool start();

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
  // For a batch of logs, without a BatchPlan or with one.
  void apply_in_order(std::span<ledger::Backlog> backlogs);
  void apply_planned(std::span<ledger::Backlog> backlogs);
  // How many bytes an interval should move by now.
  std::uint64_t interval_bytes() const { return aggregator_.spacing().moved_bytes; }

  // Any thread may call these three. cairn raises a shared tick as time passes, so that an event
  // need not ask the kernel for the time.
  bool is_behind() const { return ledger::load(*tick_) != ledger::load(seen_tick_); }
  void note_tick(std::uint32_t tick) { ledger::publish(seen_tick_, tick); }
  static std::uint64_t read_time();

  // Call these before an event, once all earlier ones are applied.
  void catch_up();
  void catch_up_to(std::uint64_t microseconds);

  void add_mark(std::string_view name);
  void note_fork(std::uint32_t child_ledger);
  // For an event that a child inherits, though it came after `note_fork` in its parent.
  void note_inherited(const ledger::Event& event);

 private:
  void set_time(std::uint64_t microseconds);
  void close_full_interval();
  void close_interval();
  template <class Fill>
  void write_journal(ledger::JournalEntry::Kind kind, const Fill& fill);
  void write_journal(const ledger::Event& event);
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
