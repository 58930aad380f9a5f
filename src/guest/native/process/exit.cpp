#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>
#include "guest/base/loaded_object.h"
#include "guest/base/mutex.h"
#include "guest/base/syscall_hook.h"
#include "guest/native/process/hooks.h"
#include "guest/native/process/own_process.h"
#include "guest/native/recorder/instruction_clock.h"
#include "guest/native/recorder/recorder.h"
#include "guest/native/recorder/state.h"
#include "guest/native/scan/scan_requests.h"
#include "guest/session/ledger_file.h"
#include "guest/session/session_link.h"
#include "ledger/shared_word.h"

extern "C" void __libc_freeres();

namespace cairn::guest {
namespace {

using Kind = ledger::Notice::Kind;

// The start of the file FOLDER/NUMBER/NAME; empty if it cannot be read.
std::string_view read_proc(std::string_view folder, long number, std::string_view name,
                           std::span<char> room) {
  char* end = std::copy(folder.begin(), folder.end(), room.data());
  end = std::to_chars(end, end + 20, number).ptr;
  *std::copy(name.begin(), name.end(), end) = '\0';
  const long file = sys(SYS_openat, AT_FDCWD, room.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const long bytes = sys(SYS_read, file, room.data(), room.size());
  sys(SYS_close, file);
  return {room.data(), static_cast<std::size_t>(std::max(bytes, 0L))};
}

// The last word of a line of /proc/PID/status; empty if it is not there whole.
std::string_view last_word_of(std::string_view status, std::string_view label) {
  const std::size_t end = status.find('\n', std::min(status.find(label), status.size()) + 1);
  if (end == std::string_view::npos) return {};
  const std::size_t begin = status.rfind('\t', end) + 1;
  return {status.data() + begin, end - begin};
}

long number_after(std::string_view status, std::string_view label, long otherwise) {
  const std::string_view digits = last_word_of(status, label);
  std::from_chars(digits.begin(), digits.end(), otherwise);
  return otherwise;
}

void await_launcher() {
  recorder.session.await_notices_read(ledger::load(recorder.session.shared().notices_written));
}

void post_children_of(long thread) {
  std::array<char, 1024> room;
  const std::string_view list = read_proc("/proc/self/task/", thread, "/children", room);
  for (const char* next = list.begin(); next != list.end(); ++next) {
    long child = 0;
    next = std::from_chars(next, list.end(), child).ptr;
    if (next == list.end()) return;
    recorder.session.post(Kind::unattended, child, 0);
  }
}

}  // namespace

Zombie inspect_zombie(long pid) {
  Zombie zombie{pid};
  std::array<char, 512> stat_room;
  const ledger::ProcessStat stat(read_proc("/proc/", pid, "/stat", stat_room));
  std::array<char, 1536> status_room;
  const std::string_view status = read_proc("/proc/", pid, "/status", status_room);
  // /proc may be that of another pid namespace. A debugger also waits for others' children.
  const long process = own_pid();
  if (number_after(status, "\nPPid:", 0) != process &&
      number_after(status, "\nTracerPid:", 0) != sys(SYS_gettid)) {
    return zombie;
  }
  zombie.report = stat.report(last_word_of(status, "\nSigCgt:"));
  zombie.pid = number_after(status, "\nNSpid:", pid);
  std::copy_n(stat.name().begin(), std::min(stat.name().size(), zombie.name.size() - 1),
              zombie.name.begin());
  return zombie;
}

void report_reaped(const Zombie& zombie, int wait_status, const rusage& usage) {
  ledger::ExitReport report = zombie.report;
  report.parent_pid = static_cast<std::uint32_t>(own_pid());
  report.faults = static_cast<std::uint64_t>(usage.ru_minflt);
  recorder.session.post(Kind::reaped, zombie.pid, static_cast<std::uint32_t>(wait_status),
                        zombie.name.data(), report);
}

void hand_over_children() {
  siginfo_t info;
  if (!recorder.settings().follow_forks ||
      sys(SYS_waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL, 0) != 0) {
    return;
  }
  // The children of a thread that has ended are listed under the first thread.
  const long process = own_pid();
  post_children_of(process);
  if (const long thread = sys(SYS_gettid); thread != process) post_children_of(thread);
  await_launcher();
}

void hand_over_self_if_ignored() {
  struct {
    sighandler_t handler;
    std::uint64_t flags;
    void* restorer;
    std::uint64_t mask;
  } inherited{};
  if (!recorder.settings().follow_forks ||
      sys(SYS_rt_sigaction, SIGCHLD, 0, &inherited, sizeof inherited.mask) != 0 ||
      (inherited.handler != SIG_IGN && (inherited.flags & SA_NOCLDWAIT) == 0)) {
    return;
  }
  recorder.session.post(Kind::unattended, own_pid(), 0);
  await_launcher();
}

namespace {

void post_exit(int status) {
  rusage own{};
  rusage children{};
  // A count that is missing only makes the launcher doubt that it knows all children.
  sys(SYS_getrusage, RUSAGE_CHILDREN, &children);
  sys(SYS_getrusage, RUSAGE_SELF, &own);
  recorder.session.post(ledger::Notice::Kind::exiting, own_pid(), W_EXITCODE(status & 0xff, 0),
                        own_program(),
                        {.parent_pid = static_cast<std::uint32_t>(sys(SYS_getppid)),
                         .faults = static_cast<std::uint64_t>(own.ru_minflt + children.ru_minflt),
                         .childrens_faults = static_cast<std::uint64_t>(children.ru_minflt)});
}

void note_exit(int status) {
  // The child of a vfork shares this memory, but not this ending.
  if (this_process.status != Status::unstarted && recorder.file.is_open() &&
      recorder.file.header().pid == own_pid()) {
    const bool is_in_recorder = this_thread.activity == Activity::in_recorder;
    if (!is_in_recorder) blame_unjoined_threads();
    recorder.file.header().exit_status = static_cast<std::uint32_t>(status) & 0xff;
    recorder.file.header().exited_in_recorder = is_in_recorder ? 1 : 0;
    recorder.file.header().end_nanoseconds = monotonic_nanoseconds();
    recorder.clock.note_exit();
    if (recorder.settings().scan && !is_in_recorder) scan_at_exit();
    ledger::publish(recorder.file.header().has_exited, 1);
  }
  if (is_attached) return;
  hand_over_children();
  post_exit(status);
}

// Every way of exiting through libc ends here. Like libc, it tries exit if a seccomp filter refuses
// exit_group.
[[noreturn]] void end_process(int status) {
  note_exit(status);
  for (;;) {
    sys_for_program(SYS_exit_group, status);
    sys_for_program(SYS_exit, status);
  }
}

bool has_one_task() {
  // /proc/self/task has two links, and one more for each thread.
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

// Freeing libc's data while another thread still runs could crash that thread.
void free_runtime_blocks(int /*status*/, void* /*unused*/) {
  const ledger::Settings& settings = recorder.settings();
  if (this_process.status != Status::recording || !is_last_thread()) return;
  void (*free_libcxx)() = nullptr;
  find_next(free_libcxx, "_ZN9__gnu_cxx9__freeresEv");
  if (settings.free_libcxx_at_exit && free_libcxx != nullptr) free_libcxx();
  if (settings.free_libc_at_exit) __libc_freeres();
}

// A handler added while exit runs the destructors is called after them, and fits in a used slot.
[[gnu::destructor]] void on_unload() {
  if (recorder.settings().free_libc_at_exit || recorder.settings().free_libcxx_at_exit) {
    on_exit(free_runtime_blocks, nullptr);
  }
}

}  // namespace

bool hook_own_exit() { return replace_libc_function("_exit", end_process); }

void install_exit_hook() {
  require_hook(hook_own_exit());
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
