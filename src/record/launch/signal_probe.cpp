#include "record/launch/signal_probe.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <string>

namespace cairn {
namespace {

// With cairn's name, `pkill cairn` would reach both processes, and look like a signal to the group.
void take_another_name() {
  constexpr const char* kName = "signal-probe";
  ::prctl(PR_SET_NAME, kName);
  std::string command_line;
  std::getline(std::ifstream("/proc/self/cmdline"), command_line, '\n');
  if (!command_line.empty()) std::strncpy(program_invocation_name, kName, command_line.size() - 1);
}

bool is_stopped(pid_t program) {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(program) + "/status"), status, '\0');
  return status.find("\nState:\tT") != std::string::npos ||
         status.find("\nState:\tt") != std::string::npos;
}

void wake_parent_until_asked(pid_t program) {
  constexpr int kMilliseconds = 100;
  for (pollfd question{0, POLLIN}; ::poll(&question, 1, kMilliseconds) == 0;) {
    if (!is_stopped(program)) ::kill(::getppid(), SIGCONT);
  }
}

// A question is a signal's number. Anything else is the negated pid of a program to watch.
[[noreturn]] void answer_questions(int socket) {
  take_another_name();
  ::dup2(socket, 0);
  // Linux has close_range from 5.9.
  constexpr long kCloseRange = 436;
  if (::syscall(kCloseRange, 1, ~0U, 0) != 0) {
    for (int fd = std::min(::getdtablesize(), 1 << 16); --fd > 0;) ::close(fd);
  }
  for (int signal = 0; ::read(0, &signal, sizeof signal) == sizeof signal;) {
    if (signal < 0) wake_parent_until_asked(-signal);
    if (signal <= 0) continue;
    sigset_t asked;
    ::sigemptyset(&asked);
    ::sigaddset(&asked, signal);
    const timespec at_once{};
    const int answer = ::sigtimedwait(&asked, nullptr, &at_once);
    ::send(0, &answer, sizeof answer, MSG_NOSIGNAL);
  }
  ::_exit(0);
}

}  // namespace

SignalProbe::SignalProbe() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = Descriptor(ends[0]);
  const Descriptor other_end(ends[1]);
  const timeval timeout{1, 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  pid_ = ::fork();
  if (pid_ == 0) answer_questions(other_end.get());
}

SignalProbe::~SignalProbe() {
  if (pid_ <= 0) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

bool SignalProbe::also_got(int signal) const {
  int answer = 0;
  if (::send(socket_.get(), &signal, sizeof signal, MSG_NOSIGNAL) < 0) return false;
  while (::recv(socket_.get(), &answer, sizeof answer, 0) < 0 && errno == EINTR) {
  }
  return answer == signal;
}

void SignalProbe::wake_cairn_with(pid_t program) const {
  const int request = -program;
  ::send(socket_.get(), &request, sizeof request, MSG_NOSIGNAL);
}

void SignalProbe::resume() const {
  if (pid_ > 0) ::kill(pid_, SIGCONT);
}

}  // namespace cairn
