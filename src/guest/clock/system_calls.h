#pragma once

#include "guest/clock/thread.h"

namespace cairn::guest::clock {

// Makes the calls that concern the clock. False if the kernel is to have this one as it is.
bool intercept_system_call(Thread& thread);

}  // namespace cairn::guest::clock
