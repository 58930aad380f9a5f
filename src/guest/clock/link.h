#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "guest/arch/cpu.h"
#include "guest/base/loaded_object.h"
#include "guest/clock/layout.h"
#include "ledger/gaps.h"
#include "ledger/shared_word.h"

// All that the recorder and the clock's library know of each other.
namespace cairn::guest::clock {

struct Link {
  // The code of these is translated like any other, but not counted. How often the vdso loops
  // depends on the kernel's timing.
  AddressRange recorder;
  AddressRange vdso;
  // Nor is what the recorder calls, through this, except for the functions that do the program's
  // own work.
  AddressRange uncounted_call;
  std::array<std::uintptr_t, 3> counted_callees;

  std::uintptr_t initialize_decoder;  // Zydis's.
  std::uintptr_t decode;
  std::uintptr_t main_stack_top;
  std::uintptr_t rseq_area;  // The first thread's, or 0.

  // These are called natively, on the clock's own stack. Without the first, stacks are not
  // measured.
  void (*on_stack_move)(std::uint64_t bytes_of_all_threads);
  void (*on_stop)(ledger::ClockStopReason);

  alignas(64) std::uint64_t instructions;  // What all threads have reported.
};

// cairn_clock_prepare. Unless it gives a reason to stop, cairn_clock_enter must follow.
using Prepare = ledger::ClockStopReason(Link&);

// Adds what this thread has executed since its last report, and returns the sum for all threads.
// To add `least`, it borrows from the next report.
inline std::uint64_t report(Link& link, std::int64_t least, bool has_threads) {
  const std::uint64_t count = []<int... stripe>(std::integer_sequence<int, stripe...>) {
    return (cpu::clock_word<CLOCK_STRIPES + 8 * stripe>() + ...);
  }
  (std::make_integer_sequence<int, 8>());
  const auto fresh = static_cast<std::uint64_t>(
      std::max(static_cast<std::int64_t>(count - cpu::clock_word<CLOCK_REPORTED>()), least));
  cpu::add_to_clock_word<CLOCK_REPORTED>(fresh);
  return has_threads ? std::atomic_ref(link.instructions).fetch_add(fresh) + fresh
                     : link.instructions += fresh;
}

}  // namespace cairn::guest::clock
