#pragma once

#include <sys/types.h>

#include "base/descriptor.h"

namespace cairn {

// Tells a signal that was sent to cairn alone from one sent to its whole process group, as the
// terminal's are. The kernel does not say, so an idle process in the group is asked whether it got
// the signal too. The kernel signals the newest member of a group first, so by then it has.
class SignalProbe {
 public:
  // Every signal must be blocked.
  SignalProbe();
  SignalProbe(const SignalProbe&) = delete;
  SignalProbe& operator=(const SignalProbe&) = delete;
  ~SignalProbe();

  bool also_got(int signal) const;
  void resume() const;
  // A stopped cairn would not see that someone has continued its program alone, so the probe
  // watches for that, until it is given 0.
  void wake_cairn_with(pid_t program) const;

  pid_t pid() const { return pid_; }

 private:
  Descriptor socket_;
  pid_t pid_ = -1;
};

}  // namespace cairn
