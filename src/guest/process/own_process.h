#pragma once

#include "guest/base/initial_stack.h"
#include "guest/base/system.h"
#include "guest/recorder/launcher_link.h"
#include "guest/recorder/ledger_file.h"

namespace cairn::guest {

// A seccomp filter may forbid getpid.
inline long own_pid() {
  const long pid = sys(SYS_getpid);
  return pid < 0 && own_ledger.is_open() ? own_ledger.header().pid : pid;
}

inline const char* own_program() {
  return *initial_arguments() == nullptr ? "" : *initial_arguments();
}

inline void post_peculiarity(ledger::Peculiarity peculiarity) {
  launcher.post(ledger::Notice::Kind::peculiar, own_pid(), static_cast<std::uint32_t>(peculiarity),
                own_program());
}

// Has the profile say, once, that this process's children or its ending may be missed.
inline void require_hook(bool is_installed) {
  static constinit bool has_failed = false;
  if (is_installed || has_failed) return;
  has_failed = true;
  post_peculiarity(ledger::Peculiarity::unhooked);
}

}  // namespace cairn::guest
