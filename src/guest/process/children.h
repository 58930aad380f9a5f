#pragma once

#include <sys/resource.h>

#include <array>
#include <csignal>

#include "ledger/exit_report.h"

// Tells the launcher of this process's children, since it is not their parent.
namespace cairn::guest {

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

}  // namespace cairn::guest
