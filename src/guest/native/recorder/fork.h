#pragma once

#include <cstdint>

#include "guest/base/mutex.h"
#include "guest/session/ledger_file.h"

namespace cairn::guest {

// Gives the child of a fork a ledger that starts with what its parent holds.
//
// The child inherits the shadow as it is at the instant of the fork, and a copy of the sites that
// was made just before. To keep the two alike, other threads wait at a gate meanwhile, after
// logging an event and before the program can act on it.
class ForkHandover {
 public:
  // Call it before any other handlers are registered, so that these run nearest to the fork itself.
  // False if libc has no memory for them.
  [[nodiscard]] bool register_handlers();
  int register_programs_handlers(void (*before)(), void (*parent)(), void (*child)(),
                                 void* owner) const {
    return register_atfork_(before, parent, child, owner);
  }

  void pass_gate() {
    if (ledger::load(is_gate_closed_) != 0) [[unlikely]] {
      wait_at_gate();
    }
  }

  // In the child: takes over the ledger that its parent made for it. False if there is none.
  bool adopt_ledger();

 private:
  void before_fork();
  void after_fork_in_parent();
  void make_child_ledger();
  void wait_at_gate();
  void open_gate();

  alignas(64) std::uint32_t is_gate_closed_ = 0;
  bool was_gate_forced_ = false;
  alignas(64) Mutex mutex_;  // Held from before a fork until after it.
  LedgerFile child_ledger_;
  int (*register_atfork_)(void (*)(), void (*)(), void (*)(), void*) = nullptr;
};

}  // namespace cairn::guest
