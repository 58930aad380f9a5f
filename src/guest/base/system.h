#pragma once

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <ctime>

#include "guest/arch/cpu.h"

namespace cairn::guest {

template <class Pointer>
std::uintptr_t address_of(Pointer pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

template <class Value>
long as_argument(Value value) {
  if constexpr (requires { static_cast<long>(value); }) {
    return static_cast<long>(value);
  } else {
    return reinterpret_cast<long>(value);
  }
}

using SystemCallArguments = std::array<long, 6>;

inline long call_kernel(long number, const SystemCallArguments& with) {
  return cpu::system_call(number, with[0], with[1], with[2], with[3], with[4], with[5]);
}

// Set once the program has a seccomp filter: whether that lets a call through.
inline constinit std::atomic<bool (*)(long, const SystemCallArguments&)> seccomp_allows = nullptr;

[[gnu::noinline]] inline long call_kernel_if_allowed(long number, const SystemCallArguments& with) {
  const auto allows = seccomp_allows.load(std::memory_order_acquire);
  return allows == nullptr || allows(number, with) ? call_kernel(number, with) : -EPERM;
}

// A system call of the recorder's own. It fails with -EPERM, without being made, if the program's
// seccomp filter forbids it, since the filter might kill the program for it.
template <class... Arguments>
long sys(long number, Arguments... arguments) {
  return call_kernel_if_allowed(number, {as_argument(arguments)...});
}

// A system call that the program asked for. It has whatever consequences it would have had.
template <class... Arguments>
long sys_for_program(long number, Arguments... arguments) {
  return call_kernel(number, {as_argument(arguments)...});
}

inline std::size_t whole_pages(std::size_t bytes) {
  return (bytes + cpu::page_bytes() - 1) & ~(cpu::page_bytes() - 1);
}

// The result of mmap or mremap, or null.
inline void* as_mapping(long result) {
  return result < 0 ? nullptr : reinterpret_cast<void*>(result);
}

// Whether the eight bytes at an address can be read. The kernel copies a signal set in before it
// rejects the invalid `how`, so this changes nothing, and most sandboxes allow it.
inline bool is_readable(std::uintptr_t address) {
  return address != 0 && sys(SYS_rt_sigprocmask, -1, address, 0, 8) == -EINVAL;
}

// /proc/self then has no mappings and no program. /proc/thread-self always has, but an emulator
// such as QEMU's shows its own there.
inline bool has_first_thread_ended() {
  const long file = sys(SYS_openat, AT_FDCWD, "/proc/self/exe", O_PATH | O_CLOEXEC);
  if (file >= 0) sys(SYS_close, file);
  return file == -ENOENT;
}

// False too if a seccomp filter forbids asking.
inline bool is_surely_unreadable(std::uintptr_t address) {
  return sys(SYS_rt_sigprocmask, -1, address, 0, 8) == -EFAULT;
}

// For a call that libc will make on the recorder's behalf.
inline bool is_call_allowed(long number) {
  const auto allows = seccomp_allows.load();
  return allows == nullptr || allows(number, {});
}

std::uint64_t monotonic_nanoseconds();

// Sleeps while `word`, which other processes may share, holds `value`. Returns -errno or 0.
inline long futex_wait(const std::uint32_t& word, std::uint32_t value, long milliseconds) {
  const timespec limit{milliseconds / 1000, milliseconds % 1000 * 1'000'000};
  return sys(SYS_futex, &word, FUTEX_WAIT, value, &limit);
}

// A signal may cut it short.
inline long sleep_for_milliseconds(long milliseconds) {
  const std::uint32_t never_changes = 0;
  return futex_wait(never_changes, 0, milliseconds);
}

// Has every other thread pass a memory barrier, so that their own fast paths need none.
void barrier_on_all_threads();

inline void futex_wake(const std::uint32_t& word, int waiters = INT_MAX) {
  sys(SYS_futex, &word, FUTEX_WAKE, waiters);
}

}  // namespace cairn::guest
