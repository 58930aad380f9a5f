#pragma once

#include <sys/single_threaded.h>

#include <atomic>
#include <cstdint>

#include "guest/base/system.h"

namespace cairn::guest {

// glibc clears this in pthread_create, before the second thread exists.
inline bool is_single_threaded() { return __libc_single_threaded != 0; }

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

}  // namespace cairn::guest
