#include "guest/clock/system_calls.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>

#include <csignal>
#include <optional>

#include "guest/base/system.h"
#include "guest/clock/cloning.h"
#include "guest/clock/code_cache.h"
#include "guest/clock/dispatcher.h"
#include "guest/clock/signals.h"

namespace cairn::guest::clock {
namespace {

// The kernel's result, if the call has been made.
using Result = std::optional<long>;

long call_kernel(const Registers& with) {
  return sys(static_cast<long>(with[REG_RAX]), with[REG_RDI], with[REG_RSI], with[REG_RDX],
             with[REG_R10], with[REG_R8], with[REG_R9]);
}

Result intercept_sigaction(Thread& thread) {
  const Registers& with = thread.registers;
  const auto signal = static_cast<int>(with[REG_RDI]);
  const std::uintptr_t wanted = with[REG_RSI];
  const bool is_sound =
      signal >= 1 && signal < NSIG && with[REG_R10] == sizeof(std::uint64_t) &&
      (wanted == 0 || (is_readable(wanted) && is_readable(wanted + sizeof(SignalAction) - 8)));
  if (!is_sound) return {};
  const CodeCache::Lock lock(thread);
  if (code_cache.is_closed()) return {};
  return change_action(thread, signal, reinterpret_cast<const SignalAction*>(wanted),
                       reinterpret_cast<SignalAction*>(with[REG_RDX]));
}

// Code that has been written once is likely to be written again, and a flush is slow. Even a
// private mapping shows what is written to its file.
bool maps_stable_code(const Registers& with) {
  return (with[REG_RDX] & PROT_WRITE) == 0 &&
         (with[REG_R10] & (MAP_TYPE | MAP_ANONYMOUS)) == MAP_PRIVATE &&
         (sys(SYS_fcntl, with[REG_R8], F_GETFL) & O_ACCMODE) == O_RDONLY;
}

// The lock is held meanwhile, so that nobody translates what is going away.
Result intercept_mapping(Thread& thread, long number) {
  Registers with = thread.registers;
  const bool is_executable =
      number != SYS_munmap && number != SYS_mremap && (with[REG_RDX] & PROT_EXEC) != 0;
  if (number == SYS_mmap && !is_executable && (with[REG_R10] & MAP_FIXED) == 0) return {};
  const std::uintptr_t bytes = whole_pages(with[REG_RSI]);
  const std::uintptr_t moved_bytes = number == SYS_mremap ? whole_pages(with[REG_RDX]) : 0;
  const CodeCache::Lock lock(thread);
  CodeRanges& ranges = code_cache.ranges();
  const bool concerns_code = is_executable ||
                             ranges.overlaps(with[REG_RDI], with[REG_RDI] + bytes) ||
                             (moved_bytes != 0 && (with[REG_R10] & MREMAP_FIXED) != 0);
  if (!concerns_code) return {};

  if (is_executable) with[REG_RDX] |= PROT_READ;
  const long result = call_kernel(with);
  if (result < 0) return result;
  const auto mapped = static_cast<std::uintptr_t>(result);
  const std::uintptr_t begin = number == SYS_mmap ? mapped : with[REG_RDI];
  const bool has_lost_code = ranges.remove(begin, begin + bytes);
  if (ranges.remove(mapped, mapped + moved_bytes) || has_lost_code) code_cache.flush();
  if (is_executable && bytes != 0) {
    ranges.add({begin, begin + bytes, number == SYS_mmap && maps_stable_code(with)});
  }
  return result;
}

Result intercept_arch_prctl(Thread& thread) {
  constexpr int kEnableShadowStack = 0x5001;
  const Registers& with = thread.registers;
  switch (static_cast<int>(with[REG_RDI])) {
    case ARCH_SET_GS: stop_clock(thread, ledger::ClockStopReason::uses_gs); return {};
    case kEnableShadowStack: stop_clock(thread, ledger::ClockStopReason::shadow_stack); return {};
    case ARCH_GET_GS: {
      const long result = call_kernel(with);
      if (result == 0) *reinterpret_cast<std::uint64_t*>(with[REG_RSI]) = 0;
      return result;
    }
    default: return {};
  }
}

// Without a filter, the call only asks what the kernel supports.
bool installs_filter(const Registers& with, long number) {
  const auto operation = static_cast<int>(with[REG_RDI]);
  const bool has_filter = with[REG_RDX] != 0;
  if (number == SYS_prctl) {
    return operation == PR_SET_SECCOMP && (with[REG_RSI] == SECCOMP_MODE_STRICT || has_filter);
  }
  return operation == SECCOMP_SET_MODE_STRICT ? with[REG_RSI] == 0
                                              : operation == SECCOMP_SET_MODE_FILTER && has_filter;
}

Result make_call(Thread& thread) {
  switch (const long number = static_cast<int>(thread.registers[REG_RAX])) {
    case SYS_rt_sigaction: return intercept_sigaction(thread);
    case SYS_rt_sigreturn: return_from_handler(thread);
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mremap:
    case SYS_mprotect:
    case SYS_pkey_mprotect: return intercept_mapping(thread, number);
    case SYS_fork:
    case SYS_vfork:
    case SYS_clone:
    case SYS_clone3: return clone_thread(thread, number);
    case SYS_exit: end_thread(thread); return {};
    case SYS_arch_prctl: return intercept_arch_prctl(thread);
    case SYS_prctl:
    case SYS_seccomp:
      // It could kill the program for one of the clock's calls, or raise SIGSYS in the dispatcher.
      if (installs_filter(thread.registers, number)) {
        stop_clock(thread, ledger::ClockStopReason::filters_system_calls);
      }
      return {};
    // The kernel would not recognize a restartable sequence by its translation.
    case SYS_rseq: return -ENOSYS;
    default: return {};
  }
}

}  // namespace

bool intercept_system_call(Thread& thread) {
  // Report first, so that a thread which this call wakes sees this one's instructions on the clock.
  if (has_had_threads()) report(*recorder_link, 0, true);
  const Result result = make_call(thread);
  // If the clock has just stopped, the program makes the call itself.
  if (!result) return code_cache.is_closed();
  thread.registers[REG_RAX] = static_cast<std::uint64_t>(*result);
  step_past_system_call(thread, thread.registers);
  return true;
}

}  // namespace cairn::guest::clock
