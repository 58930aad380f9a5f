#pragma once

namespace cairn::guest {

// No hook sees a syscall instruction of the program's own, and to the launcher its exec and its
// exit look alike. If the program seems to have one, this sets ledger::kMarkerSignal's handler.
void mark_if_making_own_calls();

}  // namespace cairn::guest
