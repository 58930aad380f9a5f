#include "guest/clock/cloning.h"

#include <linux/sched.h>

#include "guest/base/system.h"
#include "guest/clock/code_cache.h"
#include "guest/clock/dispatcher.h"
#include "guest/clock/routines.h"
#include "guest/clock/signals.h"
#include "guest/clock/stack_gauge.h"

namespace cairn::guest::clock {
namespace {

constinit bool had_threads = false;

std::optional<clone_args> arguments_of(const Registers& with, long number) {
  if (number == SYS_fork) return clone_args{};
  if (number == SYS_vfork) return clone_args{.flags = CLONE_VM | CLONE_VFORK};
  if (number == SYS_clone) return clone_args{.flags = with[REG_RDI]};
  const std::uintptr_t at = with[REG_RDI];
  if (!is_readable(at) || !is_readable(at + offsetof(clone_args, stack_size))) return {};
  const auto& given = *reinterpret_cast<const clone_args*>(at);
  return clone_args{.flags = given.flags, .stack_size = given.stack_size};
}

Thread* prepare_child(Thread& parent, const clone_args& arguments) {
  const CodeCache::Lock lock(parent);
  Thread* const child = take_thread();
  if (child == nullptr) return nullptr;
  child->registers = parent.registers;
  child->holds_signals = 1;
  child->mask = parent.mask;
  child->clone_flags = arguments.flags;
  child->stack.bytes = arguments.stack_size;
  child->is_borrowed = (arguments.flags & CLONE_VFORK) != 0;
  if ((arguments.flags & CLONE_SIGHAND) != 0) {
    child->actions = parent.actions;
  } else {
    child->own_actions = *parent.actions;
  }
  if (child->is_borrowed) {
    child->is_on_signal_stack = parent.is_on_signal_stack;
    child->signal_stack = parent.signal_stack;
  } else {
    had_threads = true;
  }
  return child;
}

void forget_other_threads(Thread& survivor) {
  for (Thread* thread = newest_thread; thread != nullptr; thread = thread->older) {
    if (thread != &survivor) thread->is_taken = thread->may_be_in_cache = 0;
  }
  // The first thread's table is the process's.
  survivor.own_actions = *survivor.actions;
  survivor.actions = &survivor.own_actions;
  survivor.unqueued.si_signo = 0;
  forget_other_stacks(survivor);
  code_cache.take_lock_from(survivor);
}

}  // namespace

bool has_had_threads() { return had_threads; }

std::optional<long> clone_thread(Thread& parent, long number) {
  const std::optional<clone_args> arguments = arguments_of(parent.registers, number);
  if (!arguments) return {};
  // A signal must not find the child behind its parent's %gs.
  hold_signals(parent);
  if ((arguments->flags & CLONE_VM) == 0) {
    const CodeCache::Lock lock(parent);
    parent.clone_flags = arguments->flags;
    return cairn_clock_clone(parent.registers.data(), &parent);
  }

  Thread* const child = prepare_child(parent, *arguments);
  if (child == nullptr) {
    stop_clock(parent, ledger::ClockStopReason::no_memory);
    return {};
  }
  const long result = cairn_clock_clone(parent.registers.data(), child);
  if (result < 0 || (arguments->flags & CLONE_VFORK) != 0) {
    child->leave_cache();
    code_cache.take_lock_from(*child);
    ledger::publish(child->is_taken, 0);
  }
  return result;
}

// `stack` is the one that the child was given, or 0.
extern "C" [[gnu::used]] void cairn_clock_begin_child(Thread& child, std::uintptr_t stack) {
  constexpr std::uint64_t kLibcsThread = CLONE_THREAD | CLONE_SETTLS;
  if ((child.clone_flags & CLONE_VM) == 0) {
    forget_other_threads(child);
  } else {
    adopt(child);
    // The recorder can take events only from a thread with thread-local storage of its own.
    const std::uint64_t stack_bytes = std::exchange(child.stack.bytes, 0);
    if ((child.clone_flags & kLibcsThread) == kLibcsThread) watch_stack(child, stack, stack_bytes);
  }
  if (stack != 0) child.registers[REG_RSP] = stack;
  child.registers[REG_RAX] = 0;
  step_past_system_call(child, child.registers);
  code_cache.route(child);
}

void end_thread(Thread& thread) {
  if (thread.is_borrowed) return;
  hold_signals(thread);
  release_stack(thread);
  // Other threads may go on using its signal actions.
  if (thread.actions == &thread.own_actions) return;
  cairn_clock_exit_thread(&thread.is_taken, thread.registers[REG_RDI]);
}

}  // namespace cairn::guest::clock
