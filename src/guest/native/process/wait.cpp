#include "guest/native/process/hooks.h"

#include <pthread.h>
#include <sys/wait.h>

#include "guest/base/syscall_hook.h"
#include "guest/native/process/own_process.h"

// A wait is made in two steps, so that a child can be inspected before it is reaped: one that
// finds an event and leaves it there, and one that takes it.
namespace cairn::guest {
namespace {

enum class Cancellable : bool { no, yes };

struct WaitCall {
  int kind;
  int id;
  int options;  // Those of waitid.
  Cancellable cancellable;
};

struct WaitResult {
  siginfo_t info;  // Its pid is 0 until an event has been found.
  rusage usage;
  int options;
  bool is_taken;
  long miss;  // The error of a failed attempt to take it.
};

// A SIGCHLD handler runs between the two steps, and may wait too. Without cairn the event would be
// gone by then, so the handler's wait first takes it for the one that it interrupted. This is not
// on the stack, since the handler may never return.
constinit thread_local WaitResult current_wait{};

// As libc's own wrappers do it.
template <class Call>
long call_blocking(Cancellable cancellable, const Call& call) {
  if (cancellable == Cancellable::no) return call();
  int before = 0;
  // NOLINTNEXTLINE(cert-pos47-c, concurrency-thread-canceltype-asynchronous)
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &before);
  const long result = call();
  pthread_setcanceltype(before, nullptr);
  return result;
}

int wait_status_of(const siginfo_t& info) {
  switch (info.si_code) {
    case CLD_EXITED: return W_EXITCODE(info.si_status, 0);
    case CLD_KILLED: return info.si_status;
    case CLD_DUMPED: return info.si_status | WCOREFLAG;
    case CLD_CONTINUED: return __W_CONTINUED;
    default: return W_STOPCODE(info.si_status);
  }
}

bool is_ending(const siginfo_t& info) {
  return info.si_code == CLD_EXITED || info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED;
}

void take_found_event(WaitResult& wait) {
  const pid_t pid = wait.info.si_pid;
  if (pid == 0 || wait.is_taken || wait.miss != 0) return;
  const Zombie zombie = is_ending(wait.info) ? inspect_zombie(pid) : Zombie{pid};
  siginfo_t info{};
  if (wait.is_taken) return;
  const long error = sys(SYS_waitid, P_PID, pid, &info, wait.options | WNOHANG, &wait.usage);
  if (info.si_pid == 0) {
    wait.miss = error == 0 ? -ECHILD : error;
    return;
  }
  wait.is_taken = true;
  wait.info = info;
  if (is_ending(info)) report_reaped(zombie, wait_status_of(info), wait.usage);
}

// 0, or the kernel's error.
long wait_in_two_steps(const WaitCall& call, WaitResult& result) {
  take_found_event(current_wait);
  const WaitResult interrupted = current_wait;
  long error = 0;
  do {
    current_wait = {.options = call.options};
    error = call_blocking(call.cancellable, [&] {
      return sys(SYS_waitid, call.kind, call.id, &current_wait.info, call.options | WNOWAIT, 0);
    });
    take_found_event(current_wait);
    if (error == 0 && !current_wait.is_taken) error = current_wait.miss;
    // Another thread may have been quicker.
  } while (error == -ECHILD && current_wait.miss != 0);
  result = current_wait;
  current_wait = interrupted;
  return error;
}

bool is_null_or_readable(const void* pointer) {
  return pointer == nullptr || is_readable(address_of(pointer) & ~std::uintptr_t{7});
}

// Both steps leave every error but EINTR to the call that the program asked for. That call is also
// made when a seccomp filter forbids waitid.
long wait4_reported(pid_t wanted, int* status, int options, rusage* usage,
                    Cancellable cancellable) {
  constexpr unsigned kValid = WNOHANG | WUNTRACED | WCONTINUED | __WNOTHREAD | __WALL | __WCLONE;
  const bool is_sound = (options & ~kValid) == 0 && wanted != INT_MIN &&
                        is_call_allowed(SYS_wait4) && is_null_or_readable(status) &&
                        is_null_or_readable(usage);
  const int kind = wanted > 0 ? P_PID : (wanted == -1 ? P_ALL : P_PGID);
  WaitResult result{};
  const long error =
      is_sound ? wait_in_two_steps({kind, std::abs(wanted), options | WEXITED, cancellable}, result)
               : -EINVAL;
  if (error == -EINTR) return error;
  if (error == 0) {
    if (result.is_taken && status != nullptr) *status = wait_status_of(result.info);
    if (result.is_taken && usage != nullptr) *usage = result.usage;
    return result.info.si_pid;
  }

  int own_status = 0;
  if (status == nullptr) status = &own_status;
  if (usage == nullptr) usage = &result.usage;
  const long pid = call_blocking(
      cancellable, [&] { return sys_for_program(SYS_wait4, wanted, status, options, usage); });
  if (pid > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status))) {
    report_reaped({pid}, *status, *usage);
  }
  return pid;
}

long waitid_reported(const WaitCall& call, siginfo_t* info, rusage* usage) {
  const bool reaps =
      (call.options & WNOWAIT) == 0 && is_null_or_readable(info) && is_null_or_readable(usage);
  WaitResult result{};
  const long error = reaps ? wait_in_two_steps(call, result) : -EINVAL;
  if (error != 0 && error != -EINTR) {
    return call_blocking(call.cancellable, [&] {
      return sys_for_program(SYS_waitid, call.kind, call.id, info, call.options, usage);
    });
  }
  if (result.is_taken && usage != nullptr) *usage = result.usage;
  if (info != nullptr) {
    // The kernel writes only these.
    info->si_signo = result.info.si_signo;
    info->si_errno = 0;
    info->si_code = result.info.si_code;
    info->si_pid = result.info.si_pid;
    info->si_uid = result.info.si_uid;
    info->si_status = result.info.si_status;
  }
  return error;
}

pid_t hooked_wait4(pid_t wanted, int* status, int options, rusage* usage) {
  return static_cast<pid_t>(
      with_errno(wait4_reported(wanted, status, options, usage, Cancellable::yes)));
}

pid_t hooked_waitpid(pid_t wanted, int* status, int options) {
  return hooked_wait4(wanted, status, options, nullptr);
}

pid_t hooked_wait(int* status) { return hooked_wait4(-1, status, 0, nullptr); }

// Since glibc 2.32, wait and waitpid end in wait4. Before, they make the call themselves, and so do
// libpthread's copies. One that is too short to replace only jumps to another.
void install_older_wait_hooks() {
  if (LoadedObject(LoadedObject::libc()).find("__libc_single_threaded") != nullptr) return;
  for (const link_map* map = _r_debug.r_map; map != nullptr; map = map->l_next) {
    if (!LoadedObject(*map).is_libc() && !LoadedObject(*map).file_name().starts_with("libpthread"))
      continue;
    replace_libc_function("waitpid", hooked_waitpid, *map);
    replace_libc_function("wait", hooked_wait, *map);
  }
}

int hooked_waitid(int kind, int id, siginfo_t* info, int options) {
  return static_cast<int>(
      with_errno(waitid_reported({kind, id, options, Cancellable::yes}, info, nullptr)));
}

long raw_wait4(long /*number*/, long wanted, long status, long options, long usage, long /*e*/,
               long /*f*/) {
  return with_errno(wait4_reported(static_cast<pid_t>(wanted), reinterpret_cast<int*>(status),
                                   static_cast<int>(options), reinterpret_cast<rusage*>(usage),
                                   Cancellable::no));
}

long raw_waitid(long /*number*/, long kind, long id, long info, long options, long usage,
                long /*f*/) {
  return with_errno(waitid_reported(
      {static_cast<int>(kind), static_cast<int>(id), static_cast<int>(options), Cancellable::no},
      reinterpret_cast<siginfo_t*>(info), reinterpret_cast<rusage*>(usage)));
}

}  // namespace

void install_wait_hooks() {
  require_hook(replace_libc_function("wait4", hooked_wait4));
  install_older_wait_hooks();
  require_hook(replace_libc_function("waitid", hooked_waitid));
  require_hook(hook_system_call(SYS_wait4, raw_wait4));
  require_hook(hook_system_call(SYS_waitid, raw_waitid));
}

}  // namespace cairn::guest
