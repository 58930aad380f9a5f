#pragma once

#include "guest/base/initial_stack.h"
#include "guest/base/system.h"
#include "guest/native/recorder/recorder.h"
#include "guest/session/ledger_file.h"
#include "guest/session/session_link.h"

namespace cairn::guest {

// A seccomp filter may forbid getpid.
inline long own_pid() {
  const long pid = sys(SYS_getpid);
  return pid < 0 && recorder.file.is_open() ? recorder.file.header().pid : pid;
}

inline const char* own_program() {
  return *initial_arguments() == nullptr ? "" : *initial_arguments();
}

inline void post_trait(ledger::ProgramTrait trait) {
  recorder.session.post(ledger::Notice::Kind::has_trait, own_pid(),
                        static_cast<std::uint32_t>(trait), own_program());
}

// Has the profile say, once, that this process's children or its ending may be missed.
inline void require_hook(bool is_installed) {
  static constinit bool has_failed = false;
  if (is_installed || has_failed) return;
  has_failed = true;
  post_trait(ledger::ProgramTrait::unhooked);
}

}  // namespace cairn::guest
