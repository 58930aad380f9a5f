#include "guest/process/exit.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cstdlib>

#include "guest/base/loaded_object.h"
#include "guest/base/mutex.h"
#include "guest/base/replace_x86_64.h"
#include "guest/base/syscall_hook.h"
#include "guest/process/children.h"
#include "guest/process/exec_marker.h"
#include "guest/process/own_process.h"
#include "guest/process/threads.h"
#include "guest/process/wait.h"
#include "guest/recorder/instruction_clock.h"
#include "guest/recorder/launcher_link.h"
#include "guest/recorder/ledger_file.h"
#include "guest/recorder/state.h"

extern "C" void __libc_freeres();

namespace cairn::guest {
namespace {

void post_exit(int status) {
  rusage own{};
  rusage children{};
  // A count that is missing only makes the launcher doubt that it knows all children.
  sys(SYS_getrusage, RUSAGE_CHILDREN, &children);
  sys(SYS_getrusage, RUSAGE_SELF, &own);
  launcher.post(ledger::Notice::Kind::exiting, own_pid(), W_EXITCODE(status & 0xff, 0),
                own_program(),
                {.parent_pid = static_cast<std::uint32_t>(sys(SYS_getppid)),
                 .faults = static_cast<std::uint64_t>(own.ru_minflt + children.ru_minflt),
                 .childrens_faults = static_cast<std::uint64_t>(children.ru_minflt)});
}

void note_exit(int status) {
  // The child of a vfork shares this memory, but not this ending.
  if (this_process.status != Status::unstarted && own_ledger.is_open() &&
      own_ledger.header().pid == own_pid()) {
    const bool is_in_recorder = activity == Activity::in_recorder;
    if (!is_in_recorder) blame_unjoined_threads();
    own_ledger.header().exit_status = static_cast<std::uint32_t>(status) & 0xff;
    own_ledger.header().exited_in_recorder = is_in_recorder ? 1 : 0;
    instruction_clock.note_exit();
    ledger::publish(own_ledger.header().has_exited, 1);
  }
  hand_over_children();
  post_exit(status);
}

// Every way of exiting through libc ends here. Like libc, it goes on to what a filter may allow.
[[noreturn]] void end_process(int status) {
  note_exit(status);
  for (;;) {
    sys_for_program(SYS_exit_group, status);
    sys_for_program(SYS_exit, status);
  }
}

bool has_one_task() {
  // A folder has two links, and one more for each folder in it.
  struct stat tasks {};
  return sys(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) == 0 && tasks.st_nlink == 3;
}

bool is_last_thread() { return is_single_threaded() || has_one_task(); }

long raw_exit(long number, long status, long /*b*/, long /*c*/, long /*d*/, long /*e*/,
              long /*f*/) {
  // libc does not know of the threads that a raw clone made.
  if (number == SYS_exit_group || has_one_task()) note_exit(static_cast<int>(status));
  return with_errno(sys_for_program(number, status));
}

// With another thread still running, this would pull libc's data from under it.
void free_runtime_blocks(int /*status*/, void* /*unused*/) {
  const ledger::Settings& settings = launcher.settings();
  if (this_process.status != Status::recording || !is_last_thread()) return;
  void (*free_libcxx)() = nullptr;
  find_next(free_libcxx, "_ZN9__gnu_cxx9__freeresEv");
  if (settings.free_libcxx_at_exit && free_libcxx != nullptr) free_libcxx();
  if (settings.free_libc_at_exit) __libc_freeres();
}

// A handler added while exit runs the destructors is called after them, and fits in a used slot.
[[gnu::destructor]] void on_unload() {
  if (launcher.settings().free_libc_at_exit || launcher.settings().free_libcxx_at_exit) {
    on_exit(free_runtime_blocks, nullptr);
  }
}

}  // namespace

void install_exit_hook() {
  require_hook(replace_libc_function("_exit", end_process));
  require_hook(hook_system_call(SYS_exit_group, raw_exit));
  require_hook(hook_system_call(SYS_exit, raw_exit));
  install_wait_hooks();
  mark_if_making_own_calls();

  hand_over_self_if_ignored();
  int (*register_atfork)(void (*)(), void (*)(), void (*)(), void*) = nullptr;
  find_next(register_atfork, "__register_atfork");
  require_hook(register_atfork(nullptr, nullptr, hand_over_self_if_ignored, nullptr) == 0);
}

}  // namespace cairn::guest
