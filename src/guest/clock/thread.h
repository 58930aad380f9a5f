#pragma once

#include <sys/ucontext.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdint>

#include "guest/clock/link.h"

namespace cairn::guest::clock {

inline constinit Link* recorder_link = nullptr;

// Indexed by REG_RAX and its kin, up to the flags.
using Registers = std::array<std::uint64_t, REG_EFL + 1>;

// As the kernel takes it.
struct SignalAction {
  std::uintptr_t handler;
  std::uint64_t flags;
  std::uintptr_t restorer;
  std::uint64_t mask;
};
using SignalActions = std::array<SignalAction, 65>;

// What lies behind %gs. The first fields are placed by layout.h.
struct Thread {
  // For the translator, the recorder's part of a stack event, and one signal's frame.
  static constexpr std::size_t kOwnStackBytes = 60 << 10;

  // Their sum is the count. With a single word, each addition would wait for the one before.
  std::array<std::uint64_t, 8> stripes;
  std::uint64_t reported;
  std::uint64_t saved_rcx;
  std::uint64_t saved_scratch;
  std::uintptr_t target;  // Of the indirect branch under way.
  // Translated code leaves the cache when the stack pointer is outside these.
  std::uintptr_t stack_low;
  std::uintptr_t stack_high;
  std::uint64_t exit;
  Thread* self;
  std::uintptr_t next;  // Where the dispatcher will jump to.
  std::uintptr_t own_stack;
  // While this is nonzero, all signals are blocked, and `mask` is the program's.
  std::uint64_t holds_signals;
  std::uint64_t mask;
  std::uint64_t is_on_signal_stack;
  std::uint64_t mask_at_exit;
  Registers registers;  // The program's, while the dispatcher runs.

  std::uint32_t may_be_in_cache;  // A flush waits for this to be 0.
  bool is_borrowed;               // The child of a vfork: its parent releases it.
  bool is_single_stepping;
  std::uint64_t clone_flags;  // Of the call under way.
  AddressRange signal_stack;
  SignalActions* actions;
  siginfo_t unqueued;  // A signal that was put off while the kernel's queue was full, if any.

  AddressRange stack;  // Empty if it is not measured.
  std::uint64_t depth_bytes;
  std::uint64_t deepest_bytes;

  // These outlast the thread.
  std::uint32_t is_taken;
  Thread* older;
  SignalActions own_actions;  // For a process that shares memory, but not handlers.

  void count(std::int64_t instructions) { stripes[0] += static_cast<std::uint64_t>(instructions); }
  std::uint64_t counted() const;
  bool is_on_own_stack(std::uintptr_t pointer) const {
    return own_stack - pointer <= kOwnStackBytes;
  }
  void leave_cache() { ledger::publish(may_be_in_cache, 0); }
};

// Every Thread there is, whether it is taken or not. The code cache's lock guards the list.
inline constinit Thread* newest_thread = nullptr;

// Null if there is no memory.
Thread* take_thread();

// Puts it behind the calling thread's %gs.
void adopt(Thread& thread);

}  // namespace cairn::guest::clock
