#pragma once

#include <cstdint>

namespace cairn::ledger {

// Why the instruction clock did not start in a process, or stopped. The program runs on natively.
enum class ClockTrouble : std::uint32_t {
  none,
  no_library,
  no_memory,
  no_proc,
  old_processor,
  shadow_stack,
  uses_gs,
  no_gs,
  unknown_instruction,
  single_steps,
  filters_system_calls,
};

struct ClockState {
  ClockTrouble trouble;
  std::uint16_t is_counting;    // Nonzero if the stamps of logged events are instructions.
  std::uint16_t is_randomized;  // Nonzero if address randomization could not be turned off.
  std::uint64_t origin;         // What had been counted before the fork.
  std::uint64_t at_exit;        // Since the origin.
};

}  // namespace cairn::ledger
