#pragma once

#include <cstdint>

#include "guest/clock/thread.h"

// Translated code checks that the stack pointer is within a window around the last reading.
namespace cairn::guest::clock {

// Does nothing unless stacks are measured. `bytes` is 0 if the size is not known.
void watch_stack(Thread& thread, std::uintptr_t top, std::uint64_t bytes);

// Takes a reading, tells the recorder, and moves the window.
void measure_stack(Thread& thread);

void release_stack(Thread& thread);

// In the child of a fork.
void forget_other_stacks(Thread& survivor);

}  // namespace cairn::guest::clock
