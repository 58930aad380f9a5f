#pragma once

#include <optional>

#include "guest/clock/thread.h"

// Threads and processes begin and end.
namespace cairn::guest::clock {

// Makes a call of the fork or clone family, unless it is malformed or the clock has to stop.
std::optional<long> clone_thread(Thread& parent, long number);

// The exit system call. It returns if that is left to the caller.
void end_thread(Thread& thread);

bool has_had_threads();

}  // namespace cairn::guest::clock
