#pragma once

// The two words that every hook tests first: whether the process is being recorded, and whether
// this thread is in the program's own code.

#include <csignal>
#include <cstdint>

#include "guest/base/system.h"
#include "ledger/gaps.h"

namespace cairn::guest {

enum class Status : std::uint8_t { unstarted, recording, off };

// The kernel zeroes this page in the child of any fork, even one that ran no handlers. So a child
// never writes to its parent's ledger.
struct alignas(cpu::kLargestPage) ProcessPage {
  Status status;
  bool zeroes_blocks;
  bool is_asking_for_scan;
  std::uint32_t half_sample_bytes;  // 0 unless hooks may skip calls; see sampler.h.
};
inline constinit ProcessPage this_process{};

enum class Activity : std::uint32_t {
  unattached,  // The recorder has no Thread for it yet.
  in_program,
  in_allocator,  // What an allocator allocates to serve a call is not a second block.
  in_new,        // The same, in an operator new, which may yet run the program's new_handler.
  new_failed,    // That operator new got no memory.
  in_recorder,
};

struct Thread;

// Lasts as long as its thread. It is small, since thread-local storage comes out of the stack.
struct ThreadState {
  Activity activity = Activity::unattached;
  bool is_forking = false;  // Between the handlers of a fork.
  // Set while a signal handler runs in the middle of an event, and for good if it may not return.
  // The recorder may then never get to unblock a signal, so none is deferred.
  bool is_event_interrupted = false;
  bool is_resizing = false;  // In realloc, whose block is in no table meanwhile.
  Thread* attached = nullptr;
  // The signals that arrived while the thread was in the recorder. They are pending and blocked.
  std::uint64_t deferred_signals = 0;
  std::uint64_t random = 0;  // The sampler's number for the thread's latest allocation.
};
inline constinit thread_local ThreadState this_thread;

[[gnu::noinline, gnu::cold]] inline void unblock_deferred_signals() {
  if (this_thread.activity == Activity::in_recorder) return;
  std::uint64_t& signals = this_thread.deferred_signals;
  sys(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, 0, sizeof signals);
  signals = 0;
}

// Sets the thread's activity for a scope.
class ScopedActivity {
 public:
  explicit ScopedActivity(Activity during) : ScopedActivity(during, this_thread.activity) {}
  ScopedActivity(Activity during, Activity after) : during_(during), after_(after) { set(during); }
  ScopedActivity(const ScopedActivity&) = delete;
  ScopedActivity& operator=(const ScopedActivity&) = delete;
  [[gnu::always_inline]] ~ScopedActivity() {
    set(after_);
    if (during_ == Activity::in_recorder && this_thread.deferred_signals != 0) {
      unblock_deferred_signals();
    }
  }

  // The fences let a signal handler on this thread see the change at this point in the code.
  static void set(Activity activity) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    this_thread.activity = activity;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
  }

 private:
  Activity during_;
  Activity after_;
};

// The scope of a call of the real allocator. If the thread is cancelled in there, the unwinder
// calls cairn_personality for the frame that has this, so the thread's clean-up is recorded.
class AllocatorScope {
 public:
  [[gnu::always_inline]] AllocatorScope() {
    asm volatile(".cfi_personality 0x1b, cairn_personality");
  }

 private:
  ScopedActivity activity_{Activity::in_allocator};
};

// The scope of an event. If recording has stopped, the recorder's tables may have been unmapped; if
// it has not, they stay until the scope ends.
class RecorderScope {
 public:
  bool is_recording() const { return this_process.status == Status::recording; }

 private:
  ScopedActivity activity_{Activity::in_recorder};
};

// Starts the recorder, in a new program or after a fork, unless that has been done.
void ensure_started();

// The program runs on, unrecorded, and its profile says why. Nothing is unmapped.
void stop_recording(ledger::StopReason reason);

}  // namespace cairn::guest
