#include "guest/process/wait.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include "guest/base/loaded_object.h"
#include "guest/recorder/launcher_link.h"
#include "guest/recorder/state.h"

namespace cairn::guest {
namespace {

using Wait4 = pid_t(pid_t, int*, int, rusage*);
using WaitId = int(idtype_t, id_t, siginfo_t*, int);
constinit Wait4* next_wait4 = nullptr;
constinit WaitId* next_waitid = nullptr;

void report_death(pid_t pid, int signal) {
  if (launcher.is_connected()) {
    launcher.post(ledger::Notice::Kind::killed, pid, static_cast<std::uint32_t>(signal));
  }
}

pid_t wait_and_report(pid_t wanted, int* status, int options, rusage* usage) {
  ensure_started();
  int own_status = 0;
  if (status == nullptr) status = &own_status;
  const pid_t pid = next_wait4(wanted, status, options, usage);
  if (pid > 0 && WIFSIGNALED(*status)) report_death(pid, WTERMSIG(*status));
  return pid;
}

}  // namespace

void find_next_wait_functions() {
  find_next(next_wait4, "wait4");
  find_next(next_waitid, "waitid");
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
#pragma GCC visibility push(default)
extern "C" {

pid_t wait(int* status) { return wait_and_report(-1, status, 0, nullptr); }

pid_t waitpid(pid_t pid, int* status, int options) {
  return wait_and_report(pid, status, options, nullptr);
}

pid_t wait3(int* status, int options, rusage* usage) noexcept {
  return wait_and_report(-1, status, options, usage);
}

pid_t wait4(pid_t pid, int* status, int options, rusage* usage) noexcept {
  return wait_and_report(pid, status, options, usage);
}

int waitid(idtype_t kind, id_t id, siginfo_t* info, int options) {
  ensure_started();
  const int result = next_waitid(kind, id, info, options);
  if (result == 0 && info != nullptr && info->si_pid != 0 &&
      (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)) {
    report_death(info->si_pid, info->si_status);
  }
  return result;
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace cairn::guest
