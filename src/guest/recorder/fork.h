#pragma once

#include <cstdint>

#include "ledger/shared_word.h"

namespace cairn::guest {

// A child inherits the shadow as it is at the instant of the fork, and a copy of the books made
// just before. To keep the two alike, other threads stop here meanwhile, after logging an event
// and before the program can act on it.
class ForkGate {
 public:
  void pass() {
    if (ledger::load(is_closed_) != 0) [[unlikely]] {
      wait();
    }
  }
  void close();
  void open();
  bool was_forced() const { return was_forced_; }

 private:
  void wait();

  alignas(64) std::uint32_t is_closed_ = 0;
  bool was_forced_ = false;
};

inline constinit ForkGate fork_gate;

// Registered before any other handlers, so that they run nearest to the fork itself. False if
// libc has no memory for them.
[[nodiscard]] bool register_fork_handlers();

// Whether this thread is between the handlers of a fork.
bool is_in_fork();

// In a child: takes over the ledger that its parent made for it. False if there is none.
bool adopt_inherited_ledger();

}  // namespace cairn::guest
