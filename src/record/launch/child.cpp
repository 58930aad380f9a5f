#include "record/launch/child.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>

#include "record/launch/program.h"

namespace cairn {
namespace {

sigset_t every_signal() {
  sigset_t signals;
  ::sigfillset(&signals);
  return signals;
}

std::vector<char*> as_pointers(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Lets a blocked signal do to cairn what it does by default.
void take_default_action(int signal) {
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, signal);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  ::pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

}  // namespace

Child::Child(std::string path, const std::vector<std::string>& command,
             const std::vector<std::string>& environment)
    : path_(std::move(path)) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw StartError(path_, errno);
  }
  socket_ = Descriptor(ends[0]);
  const Descriptor childs_end(ends[1]);
  const sigset_t all = every_signal();
  sigset_t inherited_mask;
  ::pthread_sigmask(SIG_BLOCK, &all, &inherited_mask);
  // If that signal is ignored, there is no status to wait for.
  const sighandler_t inherited_handler = std::signal(SIGCHLD, SIG_DFL);

  pid_ = ::fork();
  if (pid_ < 0) throw StartError(path_, errno);
  if (pid_ != 0) return;
  socket_ = {};
  if (char go = 0; ::read(childs_end.get(), &go, 1) == 1) {
    std::signal(SIGCHLD, inherited_handler);
    ::pthread_sigmask(SIG_SETMASK, &inherited_mask, nullptr);
    ::execvpe(path_.c_str(), as_pointers(command).data(), as_pointers(environment).data());
    const int error = errno;
    ::send(childs_end.get(), &error, sizeof error, MSG_NOSIGNAL);
  }
  ::_exit(127);
}

Child::~Child() {
  stop_watching();
  if (!socket_) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Child::start(std::function<void()> on_end) {
  signal_probe_.emplace();
  // The thread comes first: if it cannot be had, nothing has run yet.
  watcher_ = std::thread([this, on_end = std::move(on_end)] { watch(on_end); });
  const Descriptor socket = std::move(socket_);
  ::send(socket.get(), "g", 1, MSG_NOSIGNAL);
  // The socket closes when exec succeeds. If the child was killed first, the watching thread
  // reports that.
  int error = 0;
  if (::recv(socket.get(), &error, sizeof error, 0) == sizeof error) throw StartError(path_, error);
}

std::optional<Ending> Child::ending() const {
  if (!has_ended_) return std::nullopt;
  return WIFSIGNALED(wait_status_) ? Ending{Ending::Kind::killed, WTERMSIG(wait_status_)}
                                   : Ending{Ending::Kind::exited, WEXITSTATUS(wait_status_)};
}

void Child::stop_watching() {
  if (watcher_.joinable()) {
    is_watching_ = false;
    ::pthread_kill(watcher_.native_handle(), SIGCHLD);
    watcher_.join();
  }
  signal_probe_.reset();
}

void Child::watch(const std::function<void()>& on_end) {
  using Clock = std::chrono::steady_clock;
  const sigset_t all = every_signal();
  while (is_watching_ && !has_ended_) {
    siginfo_t info{};
    const int signal = ::sigwaitinfo(&all, &info);
    // cairn's own failed writes raise signals too, and so do its children when they end.
    const bool is_sent = signal != SIGCHLD || info.si_code <= SI_USER;
    if (signal > 0 && is_sent && info.si_pid != ::getpid()) pass_on(info);
    check_status();
  }
  on_end();

  // A signal that comes now was meant for the program, and must not cost its profile. One that
  // comes later is meant to stop cairn.
  const Clock::time_point patience_ends = Clock::now() + std::chrono::seconds(2);
  while (is_watching_) {
    const int signal = ::sigwaitinfo(&all, nullptr);
    if ((signal == SIGINT || signal == SIGQUIT) && Clock::now() > patience_ends) {
      take_default_action(signal);
    }
  }
}

void Child::pass_on(const siginfo_t& info) {
  const int signal = info.si_signo;
  if (signal == SIGCONT) {
    if (info.si_pid == signal_probe_->pid()) return;
    signal_probe_->resume();
    check_status();
    if (is_stopped_) ::kill(pid_, SIGCONT);
    return;
  }
  if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) was_asked_to_stop_ = true;
  if (info.si_code == SI_QUEUE) {
    ::sigqueue(pid_, signal, info.si_value);
  } else if (!signal_probe_->also_got(signal) || ::getpgid(pid_) != ::getpgrp()) {
    ::kill(pid_, signal);
  }
}

void Child::check_status() {
  while (!has_ended_) {
    siginfo_t next{};
    constexpr int kPeek = WEXITED | WSTOPPED | WCONTINUED | WNOHANG | WNOWAIT;
    if (::waitid(P_PID, pid_, &next, kPeek) != 0 || next.si_pid == 0) return;
    if (next.si_code == CLD_TRAPPED) return;  // A scan has stopped it for a moment.
    last_state_ = inspect_process(pid_).value_or(ProcessState{});
    int status = 0;
    if (::waitpid(pid_, &status, WNOHANG | WUNTRACED | WCONTINUED) != pid_) return;
    is_stopped_ = WIFSTOPPED(status);
    if (WIFEXITED(status) || WIFSIGNALED(status)) {
      wait_status_ = status;
      has_ended_ = true;
    } else if (is_stopped_ && (WSTOPSIG(status) != SIGSTOP || was_asked_to_stop_)) {
      // The shell takes the terminal back only when its own child stops.
      was_asked_to_stop_ = false;
      signal_probe_->wake_cairn_with(pid_);
      take_default_action(WSTOPSIG(status) == SIGSTOP ? SIGTSTP : WSTOPSIG(status));
      signal_probe_->wake_cairn_with(0);
    }
  }
}

void end_as(const Ending& ending) {
  std::fflush(nullptr);
  if (ending.kind == Ending::Kind::killed) {
    // A core dump of cairn would overwrite the program's.
    ::prctl(PR_SET_DUMPABLE, 0);
    take_default_action(ending.code);
  }
  ::_exit(ending.kind == Ending::Kind::killed ? 128 + ending.code : ending.code);
}

}  // namespace cairn
