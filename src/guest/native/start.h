#pragma once

#include "guest/native/allocators/loader_watch.h"
#include "ledger/gaps.h"

// The two steps by which a process that has joined a recording starts to count.
namespace cairn::guest {

ledger::StopReason open_empty_ledger(const Allocators& found);
void begin_recording();

}  // namespace cairn::guest
