#include "guest/process/children.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <charconv>
#include <cstring>
#include <span>
#include <string_view>

#include "guest/process/own_process.h"
#include "ledger/shared_word.h"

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
  launcher.await_notices_read(ledger::load(launcher.session().notices_written));
}

void post_children_of(long thread) {
  std::array<char, 1024> room;
  const std::string_view list = read_proc("/proc/self/task/", thread, "/children", room);
  for (const char* next = list.begin(); next != list.end(); ++next) {
    long child = 0;
    next = std::from_chars(next, list.end(), child).ptr;
    if (next == list.end()) return;
    launcher.post(Kind::unattended, child, 0);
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
  launcher.post(Kind::reaped, zombie.pid, static_cast<std::uint32_t>(wait_status),
                zombie.name.data(), report);
}

void hand_over_children() {
  siginfo_t info;
  if (!launcher.settings().follow_forks ||
      sys(SYS_waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL, 0) != 0) {
    return;
  }
  // A thread that has ended left its children to the first.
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
  if (!launcher.settings().follow_forks ||
      sys(SYS_rt_sigaction, SIGCHLD, 0, &inherited, sizeof inherited.mask) != 0 ||
      (inherited.handler != SIG_IGN && (inherited.flags & SA_NOCLDWAIT) == 0)) {
    return;
  }
  launcher.post(Kind::unattended, own_pid(), 0);
  await_launcher();
}

}  // namespace cairn::guest
