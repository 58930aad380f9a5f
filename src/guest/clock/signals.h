#pragma once

#include <cstdint>

#include "guest/clock/thread.h"

// The kernel calls the clock's handler in place of each of the program's. It puts the program's own
// state in the signal's context, and then runs the program's handler, translated, on that frame.
namespace cairn::guest::clock {

// Blocks all signals until the dispatcher returns to the program.
void hold_signals(Thread& thread);

// The dispatcher's first step.
void note_signal_stack(Thread& thread);

// These three need the code cache's lock. The first is rt_sigaction.
long change_action(Thread& thread, int signal, const SignalAction* wanted, SignalAction* before);
void adopt_handlers(Thread& thread);
void give_handlers_back(Thread& thread);

// rt_sigreturn.
[[noreturn]] void return_from_handler(Thread& thread);

}  // namespace cairn::guest::clock
