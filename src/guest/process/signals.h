#pragma once

// Keeps signal handlers, and jumps out of them, from blinding the recorder.
//
// The kernel is given a stub in place of each of the program's handlers. If the signal interrupted
// the recorder, the stub sends it again and keeps it blocked until the event is recorded: to the
// program it just came a little later. If it interrupted the allocator, the handler's own heap
// calls count as the program's, and so do all later ones if the handler never returns.
namespace cairn::guest {

void find_next_signal_functions();

}  // namespace cairn::guest
