#pragma once

#include <csignal>
#include <cstdint>

#include "guest/base/system.h"
#include "ledger/session.h"

namespace cairn::guest {

enum class Status : std::uint8_t { unstarted, recording, off };

// The kernel zeroes this page in the child of any fork, even one that ran no handlers. So a child
// never writes to its parent's ledger.
struct alignas(cpu::kPageBytes) ProcessPage {
  Status status;
};
inline constinit ProcessPage this_process{};

enum class Activity : std::uint32_t {
  unattached,  // The thread has no Thread yet.
  in_program,
  in_allocator,  // What an allocator allocates to serve a call is not a second block.
  in_new,        // Likewise, in an operator new, which may yet run the program's new_handler.
  new_failed,    // That operator new got no memory.
  in_recorder,
};

struct Thread;
inline constinit thread_local Activity activity = Activity::unattached;
inline constinit thread_local Thread* this_thread = nullptr;

// The signals that arrived while this thread was in the recorder. They are pending and blocked.
inline constinit thread_local std::uint64_t deferred_signals = 0;

[[gnu::noinline, gnu::cold]] inline void unblock_deferred_signals() {
  if (activity == Activity::in_recorder) return;
  sys(SYS_rt_sigprocmask, SIG_UNBLOCK, &deferred_signals, 0, sizeof deferred_signals);
  deferred_signals = 0;
}

// Sets the activity for a scope.
class Doing {
 public:
  explicit Doing(Activity doing) : Doing(doing, activity) {}
  Doing(Activity doing, Activity after) : doing_(doing), after_(after) { set(doing); }
  Doing(const Doing&) = delete;
  Doing& operator=(const Doing&) = delete;
  [[gnu::always_inline]] ~Doing() {
    set(after_);
    if (doing_ == Activity::in_recorder && deferred_signals != 0) unblock_deferred_signals();
  }

  // A signal handler on this thread must see the change at this point in the code.
  static void set(Activity doing) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    activity = doing;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
  }

 private:
  Activity doing_;
  Activity after_;
};

// The scope of an event. Unless it is recording, the recorder's tables may have been unmapped; if
// it is, they stay until the scope ends.
class RecorderScope {
 public:
  bool is_recording() const { return this_process.status == Status::recording; }

 private:
  Doing doing_{Activity::in_recorder};
};

// Starts the recorder, in a new program or after a fork, unless that has been done.
void ensure_started();

// The program runs on, unrecorded, and its profile says why. Nothing is unmapped: see release.h.
void stop_recording(ledger::Trouble trouble);

}  // namespace cairn::guest
