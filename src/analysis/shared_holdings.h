#pragma once

#include "profile/profile.h"

// A forked child lists only the sites that it changed. Two stand-in sites hold the rest, one for
// the program and one for the runtime, so its totals are right as it is. Whatever shows its stacks
// needs the process expanded.
namespace cairn {

// Gives stand-ins to every process that has a SharedPart. Its snapshots' bytes include them
// already.
void add_stand_ins(Profile& profile);
// The reverse, for as long as it is being decided which sites are the runtime's.
void remove_stand_ins(Profile& profile);

// After shared holdings were left out: takes them from the stand-ins and the snapshots' bytes too.
// False if this process had none of them.
bool recount_stand_ins(const Profile& profile, Process& process);

// Replaces a process's stand-ins, if it has any, with the sites that they stand for.
void expand_shared_part(const Profile& profile, Process& process);

// The same for a process that is needed only for a while. It is copied only if it has stand-ins.
class ExpandedProcess {
 public:
  ExpandedProcess(const Profile& profile, const Process& process);

  const Process& operator*() const { return copy_ ? *copy_ : original_; }
  const Process* operator->() const { return &**this; }

 private:
  const Process& original_;
  std::optional<Process> copy_;
};

}  // namespace cairn
