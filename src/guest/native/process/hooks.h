#pragma once

#include <sys/resource.h>
#include <array>
#include <csignal>
#include "ledger/proc_files.h"

namespace cairn::guest {

// No hook sees a syscall instruction of the program's own, and to the launcher its exec and its
// exit look alike. If the program seems to have one, this sets ledger::kMarkerSignal's handler.
void mark_if_making_own_calls();

// Carries the recording into the programs that this one starts, whatever environment it gives
// them, or keeps it out of those that are not to be recorded.
void install_exec_hook();

// Tells the launcher of this process's children, since it is not their parent.

// A child that has ended, as /proc shows it before it is reaped.
struct Zombie {
  long pid = 0;  // In its own pid namespace.
  ledger::ExitReport report;
  std::array<char, 16> name{};
};

Zombie inspect_zombie(long pid);
void report_reaped(const Zombie& zombie, int wait_status, const rusage& usage);

// The kernel keeps a process's ending for the launcher only if that watches it beforehand. These
// see to that where no parent will reap it: for the children of a process that is about to exit,
// and for a new process whose parent ignores SIGCHLD.
void hand_over_children();
void hand_over_self_if_ignored();

// Lets the launcher know how this process ends, and how its children do.
void install_exit_hook();
// Only the first. False if libc cannot be patched.
bool hook_own_exit();

// Only its parent learns how a process ended, so every way of waiting through libc passes that on,
// also within system and pclose.
void install_wait_hooks();

// glibc holds a thread's TLS until the thread is joined or detached, and then caches it for
// another. At the exit, this moves the blocks of the threads that have ended and were neither from
// the loader's sites, which count as the runtime's, to the calls that created those threads.
void blame_unjoined_threads();

// Keeps signal handlers, and jumps out of them, from blinding the recorder.
//
// The kernel is given a stub in place of each of the program's handlers. If the signal interrupted
// the recorder, the stub sends it again and keeps it blocked until the event is recorded: to the
// program it just came a little later. If it interrupted the allocator, the handler's own heap
// calls count as the program's, and so do all later ones if the handler never returns.

void find_next_signal_functions();

}  // namespace cairn::guest
