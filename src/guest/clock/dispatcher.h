#pragma once

#include "guest/clock/thread.h"

namespace cairn::guest::clock {

// Puts the state after the thread's system call, whose result is in place, into `registers`.
void step_past_system_call(Thread& thread, Registers& registers);

// From now on, every thread runs natively.
void stop_clock(Thread& thread, ledger::ClockStopReason stop_reason);

}  // namespace cairn::guest::clock
