#pragma once

#include <cstdint>

#include "guest/base/mutex.h"
#include "guest/clock/link.h"

namespace cairn::guest {

// The recorder's side of the instruction clock, which is a library of its own.
class InstructionClock {
 public:
  // Loads the library, and returns as translated code. Or it notes in the ledger why it cannot.
  void start();

  bool is_counting() const { return ledger::load(is_counting_); }

  // These first add what this thread has executed since it last asked. No two stamps are the same.
  std::uint64_t read() { return clock::report(link_, 0, !is_single_threaded()); }
  std::uint64_t stamp() {
    return is_counting() ? clock::report(link_, 1, true) : ledger::increment(link_.instructions);
  }

  void open_ledger();
  void note_exit();

 private:
  ledger::ClockStopReason load(void (*&enter)());
  static void on_stop(ledger::ClockStopReason stop_reason);

  bool is_counting_ = false;
  ledger::ClockStopReason stop_reason_ = ledger::ClockStopReason::none;
  clock::Link link_{};
};

}  // namespace cairn::guest
