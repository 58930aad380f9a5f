#include <asm/prctl.h>
#include <cpuid.h>
#include <linux/rseq.h>
#include <sys/resource.h>

#include "guest/base/system.h"
#include "guest/clock/code_cache.h"
#include "guest/clock/decoder.h"
#include "guest/clock/signals.h"
#include "guest/clock/stack_gauge.h"

namespace cairn::guest::clock {
namespace {

using ledger::ClockStopReason;

ClockStopReason find_obstacle() {
  std::array<std::uint32_t, 4> features{};
  __cpuid(1, features[0], features[1], features[2], features[3]);
  if ((features[2] & bit_OSXSAVE) == 0) return ClockStopReason::old_processor;

  // Without a shadow stack, this is a nop.
  std::uint64_t shadow_stack = 0;
  asm volatile("rdsspq %0" : "+r"(shadow_stack));
  if (shadow_stack != 0) return ClockStopReason::shadow_stack;

  std::uint64_t gs = 0;
  sys(SYS_arch_prctl, ARCH_GET_GS, &gs);
  return gs != 0 ? ClockStopReason::uses_gs : ClockStopReason::none;
}

// glibc registers later threads only if it sees that this one is.
void give_up_restartable_sequences(std::uintptr_t area) {
  constexpr std::uint32_t kSignature = 0x53053053;
  if (area != 0 && sys(SYS_rseq, area, sizeof(rseq), RSEQ_FLAG_UNREGISTER, kSignature) == 0) {
    reinterpret_cast<rseq*>(area)->cpu_id =
        static_cast<std::uint32_t>(RSEQ_CPU_ID_REGISTRATION_FAILED);
  }
}

std::uint64_t main_stack_bytes() {
  constexpr std::uint64_t kMostIfUnlimited = std::uint64_t{1} << 40;
  rlimit limit{};
  if (sys(SYS_getrlimit, RLIMIT_STACK, &limit) != 0) return kMostIfUnlimited;
  return std::min<std::uint64_t>(limit.rlim_cur, kMostIfUnlimited);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] ClockStopReason cairn_clock_prepare(Link& link) {
  recorder_link = &link;
  if (const ClockStopReason stop_reason = find_obstacle(); stop_reason != ClockStopReason::none)
    return stop_reason;
  if (const ClockStopReason stop_reason = code_cache.start(); stop_reason != ClockStopReason::none)
    return stop_reason;
  Thread* const thread = take_thread();
  if (thread == nullptr) return ClockStopReason::no_memory;
  start_decoder();
  // Later threads cannot fail where the first did not: a seccomp filter stops the clock.
  if (sys(SYS_arch_prctl, ARCH_SET_GS, thread) != 0) return ClockStopReason::no_gs;
  give_up_restartable_sequences(link.rseq_area);
  watch_stack(*thread, link.main_stack_top, main_stack_bytes());
  // Until the dispatcher first returns to the program.
  hold_signals(*thread);
  adopt_handlers(*thread);
  return ClockStopReason::none;
}

}  // namespace cairn::guest::clock
