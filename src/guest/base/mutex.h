#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>

#include "guest/base/system.h"

namespace cairn::guest {

// glibc clears __libc_single_threaded in pthread_create, before the second thread exists. Before
// 2.32 it has no such flag, and there may always be threads.
inline constinit char no_flag_of_glibcs = 0;
inline constinit char* single_threaded_flag = &no_flag_of_glibcs;

inline bool is_single_threaded() { return *single_threaded_flag != 0; }

class Mutex {
 public:
  bool try_lock() {
    std::uint32_t expected = kFree;
    return word().load(std::memory_order_relaxed) == kFree &&
           word().compare_exchange_strong(expected, kHeld, std::memory_order_acquire);
  }

  void lock() {
    if (is_single_threaded()) return;
    for (int spins = 0; spins < 100; ++spins) {
      if (try_lock()) return;
      cpu::relax();
    }
    while (word().exchange(kAwaited, std::memory_order_acquire) != kFree) {
      // The holder's wake-up call may be forbidden by a seccomp filter that it just installed.
      constexpr timespec kTimeout{1, 0};
      sys(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, kAwaited, &kTimeout);
    }
  }

  // False if it was not free within about that time.
  bool lock_within(int milliseconds) {
    for (; !try_lock(); --milliseconds) {
      if (milliseconds == 0) return false;
      sleep_for_milliseconds(1);
    }
    return true;
  }

  void unlock() {
    if (is_single_threaded()) {
      state_ = kFree;
    } else if (word().exchange(kFree, std::memory_order_release) == kAwaited) {
      sys(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
    }
  }

 private:
  static constexpr std::uint32_t kFree = 0;
  static constexpr std::uint32_t kHeld = 1;
  static constexpr std::uint32_t kAwaited = 2;

  std::atomic_ref<std::uint32_t> word() { return std::atomic_ref(state_); }

  std::uint32_t state_ = kFree;
};

class Locked {
 public:
  explicit Locked(Mutex& mutex) : mutex_(mutex) { mutex_.lock(); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { mutex_.unlock(); }

 private:
  Mutex& mutex_;
};

// Blocks signals for a scope, glibc's signal for cancellation too. So the program cannot stop,
// cancel or jump out of the thread meanwhile.
class HeldSignals {
 public:
  explicit HeldSignals(bool is_needed = true) {
    // A fault, or a sandbox's trap, kills a process that has blocked its signal.
    constexpr std::uint64_t kHeld =
        ~(1ULL << (SIGSEGV - 1) | 1ULL << (SIGBUS - 1) | 1ULL << (SIGSYS - 1));
    must_restore_ = is_needed && !are_held_ &&
                    sys(SYS_rt_sigprocmask, SIG_BLOCK, &kHeld, &before_, sizeof before_) == 0;
    if (must_restore_) are_held_ = true;
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    if (!must_restore_) return;
    are_held_ = false;
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &before_, 0, sizeof before_);
  }

  static bool are_held() { return are_held_; }

 private:
  static inline constinit thread_local bool are_held_ = false;

  std::uint64_t before_ = 0;
  bool must_restore_ = false;
};

// A lock that is sure to be released soon, whatever the program does to the thread that holds it.
class UninterruptedLock {
 public:
  explicit UninterruptedLock(Mutex& mutex) : locked_(mutex) {}

 private:
  HeldSignals signals_{!is_single_threaded()};
  Locked locked_;
};

}  // namespace cairn::guest
