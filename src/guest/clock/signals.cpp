#include "guest/clock/signals.h"

#include <csignal>

#include "guest/base/system.h"
#include "guest/clock/code_cache.h"
#include "guest/clock/dispatcher.h"
#include "guest/clock/routines.h"

namespace cairn::guest::clock {
namespace {

constexpr std::uint64_t kAllSignals = UINT64_MAX;
// The kernel is never told to reset a handler, since a signal may be put off and come again.
constexpr std::uint64_t kFlagsOfOurOwn = SA_SIGINFO | std::uint64_t{SA_RESETHAND};

constexpr std::uint64_t bit_of(int signal) { return std::uint64_t{1} << (signal - 1); }

long set_action(int signal, const SignalAction* wanted, SignalAction* before = nullptr) {
  return sys(SYS_rt_sigaction, signal, wanted, before, sizeof kAllSignals);
}

bool is_ours(const SignalAction& action) {
  return action.handler == address_of(cairn_clock_signal_entry);
}

bool has_handler(const SignalAction& action) { return action.handler > address_of(SIG_IGN); }

std::uint64_t& mask_in(ucontext_t& context) { return context.uc_sigmask.__val[0]; }

Registers& registers_in(ucontext_t& context) {
  return *reinterpret_cast<Registers*>(context.uc_mcontext.gregs);
}

bool is_fault(int signal, const siginfo_t& info) {
  constexpr std::uint64_t kFaults = bit_of(SIGSEGV) | bit_of(SIGBUS) | bit_of(SIGILL) |
                                    bit_of(SIGFPE) | bit_of(SIGTRAP) | bit_of(SIGSYS);
  return (bit_of(signal) & kFaults) != 0 && info.si_code > 0;
}

// False if the thread is in the dispatcher, or on its way there.
bool find_programs_state(Thread& thread, Registers& registers) {
  // The dispatcher also runs code of Zydis's, libc's and the recorder's.
  if (thread.is_on_own_stack(registers[REG_RSP])) return false;
  const std::uintptr_t at = registers[REG_RIP];
  if (const Arena* arena = code_cache.arena_at(at)) {
    if (!arena->has_code_at(at)) return false;
    std::uintptr_t pc = 0;
    const StateMap state_map = arena->mark_at(at, pc).state_map;
    restore(thread, registers, state_map, pc);
  } else if (at >= address_of(cairn_clock_resuming) && at < address_of(cairn_clock_system_call)) {
    registers = thread.registers;
  } else if (at == address_of(cairn_clock_system_call) ||
             at == address_of(cairn_clock_after_sigreturn)) {
    registers[REG_RIP] = thread.registers[REG_RIP];
  } else if (at == address_of(cairn_clock_after_system_call)) {
    step_past_system_call(thread, registers);
  } else {
    return at < address_of(__ehdr_start) || at >= address_of(__etext);
  }
  return true;
}

// Some calls wait with a mask of their own, which the handler's is built on.
std::uint64_t mask_when_interrupted(const Thread& thread, ucontext_t& context) {
  const Registers& call = thread.registers;
  const Registers& now = registers_in(context);
  std::uintptr_t mask = 0;
  if (now[REG_RIP] == address_of(cairn_clock_after_system_call) &&
      static_cast<long>(now[REG_RAX]) == -EINTR) {
    switch (call[REG_RAX]) {
      case SYS_rt_sigsuspend: mask = call[REG_RDI]; break;
      case SYS_ppoll: mask = call[REG_R10]; break;
      case SYS_epoll_pwait:
      case SYS_epoll_pwait2: mask = call[REG_R8]; break;
      case SYS_pselect6:
        if (call[REG_R9] != 0) mask = *reinterpret_cast<const std::uintptr_t*>(call[REG_R9]);
        break;
      default: break;
    }
  }
  return mask != 0 ? *reinterpret_cast<const std::uint64_t*>(mask) : mask_in(context);
}

// Marks a stand-in: a signal that the clock sent again in place of a deferred one. The kernel may
// drop the mark if its queue is full.
constexpr int kStandIn = -1;

long queue_for_self(const siginfo_t& info) {
  return sys(SYS_rt_tgsigqueueinfo, sys(SYS_getpid), sys(SYS_gettid), info.si_signo, &info);
}

// A full queue refuses a real-time signal, unless it looks like kill's.
void send_again(Thread& thread, const siginfo_t& info) {
  if (queue_for_self(info) != -EAGAIN) return;
  thread.unqueued = info;
  siginfo_t stand_in{};
  stand_in.si_signo = info.si_signo;
  stand_in.si_errno = kStandIn;
  stand_in.si_code = SI_USER;
  queue_for_self(stand_in);
}

// The kernel may merge a stand-in with another signal of its number, so the first to arrive gives
// its turn to the one that was refused.
void swap_with_unqueued(Thread& thread, siginfo_t& info) {
  if (thread.unqueued.si_signo != info.si_signo) return;
  const siginfo_t arrived = std::exchange(info, thread.unqueued);
  thread.unqueued.si_signo = 0;
  if (arrived.si_code != SI_USER || arrived.si_pid != 0) send_again(thread, arrived);
}

// The signal is sent again, and stays pending until the dispatcher is done.
void put_off(Thread& thread, int signal, const siginfo_t& info, ucontext_t& context) {
  if (is_fault(signal, info)) {
    const SignalAction by_default{};
    set_action(signal, &by_default);
  } else {
    thread.mask = std::exchange(mask_in(context), kAllSignals);
    thread.holds_signals = 1;
  }
  send_again(thread, info);
}

}  // namespace

// True if the program's handler is to run now.
extern "C" [[gnu::used]] bool cairn_clock_on_signal(int signal, siginfo_t& info,
                                                    ucontext_t& context, Thread& thread) {
  // A stand-in whose turn was taken by another.
  if (info.si_errno == kStandIn && info.si_code == SI_USER && thread.unqueued.si_signo != signal) {
    return false;
  }
  Registers& registers = registers_in(context);
  const std::uintptr_t interrupted = registers[REG_RIP];
  const std::uint64_t mask = mask_when_interrupted(thread, context);
  if (!find_programs_state(thread, registers)) {
    put_off(thread, signal, info, context);
    return false;
  }
  swap_with_unqueued(thread, info);
  if (is_fault(signal, info) && address_of(info.si_addr) == interrupted) {
    info.si_addr = reinterpret_cast<void*>(registers[REG_RIP]);
  }
  thread.is_single_stepping = signal == SIGTRAP && info.si_code == TRAP_TRACE;

  SignalAction action = (*thread.actions)[static_cast<std::size_t>(signal)];
  thread.registers[REG_RIP] = action.handler;
  thread.mask = mask | action.mask | ((action.flags & SA_NODEFER) != 0 ? 0 : bit_of(signal));
  thread.holds_signals = 1;
  if ((action.flags & SA_RESETHAND) != 0) {
    action.handler = address_of(SIG_DFL);
    set_action(signal, &action);
  }
  const AddressRange stack{address_of(context.uc_stack.ss_sp), context.uc_stack.ss_size};
  if (stack.contains(address_of(&context))) {
    thread.signal_stack = stack;
    thread.is_on_signal_stack = 1;
  }
  return true;
}

void hold_signals(Thread& thread) {
  std::uint64_t before = 0;
  sys(SYS_rt_sigprocmask, SIG_SETMASK, &kAllSignals, &before, sizeof before);
  if (std::exchange(thread.holds_signals, 1) == 0) thread.mask = before;
}

void note_signal_stack(Thread& thread) {
  if (thread.is_on_signal_stack == 0) return;
  if (std::exchange(thread.holds_signals, 1) == 0) thread.mask = thread.mask_at_exit;
  if (!thread.signal_stack.contains(thread.registers[REG_RSP])) thread.is_on_signal_stack = 0;
}

long change_action(Thread& thread, int signal, const SignalAction* wanted, SignalAction* before) {
  SignalAction& kept = (*thread.actions)[static_cast<std::size_t>(signal)];
  const SignalAction kept_before = kept;
  SignalAction ours{};
  if (wanted != nullptr && has_handler(*wanted)) {
    kept = *wanted;
    ours = {address_of(cairn_clock_signal_entry), (kept.flags & ~kFlagsOfOurOwn) | SA_SIGINFO,
            kept.restorer, kAllSignals};
    wanted = &ours;
  }
  const long result = set_action(signal, wanted, before);
  if (result == 0 && before != nullptr && is_ours(*before)) {
    before->handler = kept_before.handler;
    before->flags = (before->flags & ~kFlagsOfOurOwn) | (kept_before.flags & kFlagsOfOurOwn);
    before->mask &= kept_before.mask;
  }
  return result;
}

void adopt_handlers(Thread& thread) {
  for (int signal = 1; signal < NSIG; ++signal) {
    if (SignalAction action{}; set_action(signal, nullptr, &action) == 0 && has_handler(action)) {
      change_action(thread, signal, &action, nullptr);
    }
  }
}

void give_handlers_back(Thread& thread) {
  for (int signal = 1; signal < NSIG; ++signal) {
    if (SignalAction action{}; set_action(signal, nullptr, &action) == 0 && is_ours(action)) {
      set_action(signal, &(*thread.actions)[static_cast<std::size_t>(signal)]);
    }
  }
}

// The kernel restores everything but the pc, which would lead out of the cache.
void return_from_handler(Thread& thread) {
  auto& context = *reinterpret_cast<ucontext_t*>(thread.registers[REG_RSP]);
  thread.count(1);
  thread.registers[REG_RIP] =
      std::exchange(registers_in(context)[REG_RIP], address_of(cairn_clock_after_sigreturn));
  cairn_clock_sigreturn(address_of(&context));
}

}  // namespace cairn::guest::clock
