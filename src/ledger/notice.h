#pragma once

#include <array>
#include <cstdint>

#include "ledger/exit_report.h"

namespace cairn::ledger {

// Why a program is not followed in full, or needs to be watched more closely.
enum class Peculiarity : std::uint32_t {
  own_system_calls,  // Its code has syscall instructions, and so it has the marker.
  sanitized,         // Likewise, and the children that it starts that way are the sanitizer's.
  unhooked,          // libc's code could not be patched.
};

// What one process knows about another, or about itself when it has no ledger to say it in.
struct Notice {
  enum class Kind : std::uint32_t {
    unwritten,
    unrecorded,   // `value` is a Trouble.
    started,      // `pid` is about to run `program`. `value` is a Prospect.
    not_started,  // That attempt failed.
    peculiar,     // `value` is a Peculiarity of the program that is starting.
    exiting,      // Through libc. `value` is the wait status that it will have.
    reaped,       // By its parent. `value` is the wait status.
    unattended,   // No parent will say how `pid` ends, so the launcher should watch it.
  };
  Kind kind;
  std::uint32_t pid;
  std::uint32_t value;
  std::uint32_t serial;  // Its place in the ring, from 1; written last.
  std::uint64_t nanoseconds;
  std::array<char, 104> program;  // The end of its path.
  ExitReport report;              // Of a process that is exiting, or was reaped.
};

}  // namespace cairn::ledger
