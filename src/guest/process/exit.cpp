#include "guest/process/exit.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>

#include "guest/base/loaded_object.h"
#include "guest/base/mutex.h"
#include "guest/base/replace_x86_64.h"
#include "guest/recorder/instruction_clock.h"
#include "guest/recorder/launcher_link.h"
#include "guest/recorder/ledger_file.h"
#include "guest/recorder/state.h"

extern "C" void __libc_freeres();

namespace cairn::guest {
namespace {

// Every way of exiting through libc ends here.
[[noreturn]] void end_process(int status) {
  // The child of a vfork shares this memory, but not this ending.
  if (this_process.status != Status::unstarted && own_ledger.is_open() &&
      own_ledger.header().pid == sys(SYS_getpid)) {
    own_ledger.header().exit_status = static_cast<std::uint32_t>(status) & 0xff;
    own_ledger.header().exited_in_recorder = activity == Activity::in_recorder ? 1 : 0;
    instruction_clock.note_exit();
    ledger::publish(own_ledger.header().has_exited, 1);
  }
  for (;;) sys_for_program(SYS_exit_group, status);
}

bool is_last_thread() {
  // A folder has two links, and one more for each folder in it.
  struct stat tasks {};
  return is_single_threaded() ||
         (sys(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) == 0 && tasks.st_nlink == 3);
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

void install_exit_hook() { replace_libc_function("_exit", end_process); }

}  // namespace cairn::guest
