#include "record/trace/tracee.h"

#include <elf.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <exception>
#include <fstream>
#include <set>
#include <thread>
#include <utility>

#include "base/blocked_signals.h"
#include "record/trace/register_set.h"

namespace cairn {
namespace {

using namespace std::chrono_literals;

// Any stop makes these fail with EINTR, having done nothing. signal(7) lists them.
bool can_be_made_again(std::int64_t number) {
  constexpr std::int64_t kEpollPwait2 = 441;
  constexpr std::int64_t kIoUringEnter = 426;
  constexpr auto kCalls = std::to_array<std::int64_t>({
#ifdef SYS_epoll_wait
      SYS_epoll_wait,
#endif
      SYS_epoll_pwait,  kEpollPwait2,  SYS_rt_sigtimedwait, SYS_semop,   SYS_semtimedop,
      SYS_io_getevents, kIoUringEnter, SYS_accept,          SYS_accept4, SYS_connect,
      SYS_read,         SYS_readv,     SYS_recvfrom,        SYS_recvmsg, SYS_recvmmsg,
      SYS_write,        SYS_writev,    SYS_sendto,          SYS_sendmsg, SYS_sendmmsg,
      SYS_sendfile});
  return std::ranges::count(kCalls, number) != 0;
}

std::uint64_t signal_bit(int signal) { return std::uint64_t{1} << (signal - 1); }

// An exec kills the other threads, and waits for their tracer to reap them. Meanwhile it holds a
// lock that PTRACE_SEIZE waits for. So while this lives, another thread reaps them.
class ThreadReaper {
 public:
  explicit ThreadReaper(const RemoteProcess& process) : end_(::eventfd(0, EFD_CLOEXEC)) {
    if (!end_) throw Error("cannot trace process {}: {}", process.pid(), std::strerror(errno));
    const BlockedSignals blocked;
    thread_ = std::thread([this, &process] {
      constexpr int kMilliseconds = 20;
      for (pollfd end{end_.get(), POLLIN}; ::poll(&end, 1, kMilliseconds) <= 0;) reap(process);
    });
  }
  ThreadReaper(const ThreadReaper&) = delete;
  ThreadReaper& operator=(const ThreadReaper&) = delete;
  ~ThreadReaper() {
    ::eventfd_write(end_.get(), 1);
    thread_.join();
  }

 private:
  static void reap(const RemoteProcess& process) {
    for (const std::uint32_t thread : process.threads()) {
      siginfo_t info{};
      if (thread != process.pid() &&
          ::waitid(P_PID, thread, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
          info.si_pid != 0 && info.si_code != CLD_TRAPPED) {
        ::waitid(P_PID, thread, &info, WEXITED | WNOHANG | __WALL);
      }
    }
  }

  Descriptor end_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Tracee> Tracee::interrupt(const RemoteProcess& process, std::uint32_t thread) {
  // With this option, a stop for a system call carries no signal that cairn's death could deliver.
  if (::ptrace(PTRACE_SEIZE, thread, 0L, long{PTRACE_O_TRACESYSGOOD}) != 0) {
    const int error = errno;
    const ProcStatus status(process.folder_of(thread));
    if (error == ESRCH || !status.is_alive()) return nullptr;
    // It is still this thread's, if it did not stop in time before.
    if (std::cmp_not_equal(status.number("TracerPid"), ::syscall(SYS_gettid))) {
      if (process.has_ended()) return nullptr;
      if (error == EPERM || error == EACCES) process.explain_refusal(process.folder_of(thread));
      throw Error("cannot trace process {}: {}", process.pid(), std::strerror(error));
    }
  }
  std::unique_ptr<Tracee> tracee(new Tracee(process, thread));
  if (!trace::kShowsRestartCodes) tracee->note_blocked_call();
  // If this fails the thread has ended, which the wait reports.
  ::ptrace(PTRACE_INTERRUPT, thread, 0L, 0L);
  return tracee;
}

std::optional<trace::SystemCall> blocked_call_of(const RemoteProcess& process,
                                                 std::uint32_t thread) {
  std::ifstream line(process.folder_of(thread) / "syscall");
  trace::SystemCall call;
  line >> call.number >> std::hex;
  for (std::uint64_t& argument : call.arguments) line >> argument;
  return line ? std::optional(call) : std::nullopt;
}

void Tracee::note_blocked_call() {
  constexpr int kTries = 20;
  for (int tries = 0; tries < kTries && !blocked_call_; ++tries) {
    blocked_call_ = blocked_call_of(process_, id_);
  }
}

Tracee::~Tracee() {
  try {
    // Letting go of a thread that is entering a call would interrupt that call.
    if (stop_ == Stop::call_entry) blocked_call_ = trace::call_being_entered(registers_);
    if (stop_ == Stop::none || stop_ == Stop::call_entry) {
      ::ptrace(PTRACE_INTERRUPT, id_, 0L, 0L);
      if (is_stopped()) resume(PTRACE_CONT);
      await_interrupt(TraceClock::now() + 3s);
    }
    if (is_stopped() && with_eintr_) {
      const ProcStatus status(process_.folder_of(id_));
      const bool runs_handler =
          (pending_signals() & status.number("SigCgt", 16) & ~status.number("SigBlk", 16)) != 0;
      if (runs_handler) set_registers(*with_eintr_);
    }
  } catch (const std::exception&) {
    // It has been killed.
  }
  // Its parent learns of its end only once the tracer has.
  if (stop_ != Stop::gone && ::ptrace(PTRACE_DETACH, id_, 0L, long{signal_}) != 0 && is_stopped()) {
    stop_ = Stop::none;
    wait(TraceClock::now() + 100ms);
    // A thread that executes a program takes the first one's id.
    if (is_stopped()) ::ptrace(PTRACE_DETACH, id_, 0L, long{signal_});
  }
}

Tracee::Stop Tracee::wait(TraceClock::time_point deadline) {
  constexpr int kSystemCallStop = SIGTRAP | 0x80;
  sigset_t child_changed;
  ::sigemptyset(&child_changed);
  ::sigaddset(&child_changed, SIGCHLD);
  siginfo_t info{};
  while (true) {
    if (::waitid(P_PID, id_, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0)
      return stop_ = Stop::gone;
    if (info.si_pid != 0) break;
    if (TraceClock::now() > deadline) return Stop::none;
    // Another of cairn's threads may take the signal.
    constexpr timespec kShortly{0, 200'000};
    ::sigtimedwait(&child_changed, nullptr, &kShortly);
  }
  if (info.si_code != CLD_TRAPPED) {
    // cairn's own child is reaped by whoever started it.
    if (id_ != process_.pid() ||
        std::cmp_not_equal(ProcStatus(process_.folder_of(id_)).number("PPid"), ::getpid())) {
      ::waitid(P_PID, id_, &info, WEXITED | WNOHANG | __WALL);
    }
    return stop_ = Stop::gone;
  }
  if (trace::read_register_set(id_, NT_PRSTATUS,
                               std::as_writable_bytes(std::span(&registers_, 1))) == 0) {
    return wait(deadline);  // It has just been killed.
  }
  if (info.si_status == kSystemCallStop) {
    is_in_call_ = !is_in_call_;
    return stop_ = is_in_call_ ? Stop::call_entry : Stop::call_exit;
  }
  is_in_call_ = false;
  if (info.si_status >> 8 != 0) return stop_ = Stop::interrupt;
  signal_ = info.si_status;
  return stop_ = Stop::signal;
}

// If this fails the thread has been killed, which the next wait reports.
void Tracee::resume(int request) {
  ::ptrace(static_cast<__ptrace_request>(request), id_, 0L, long{std::exchange(signal_, 0)});
  stop_ = Stop::none;
  with_eintr_.reset();
}

void Tracee::hide_interruption() {
  const std::optional<trace::CallAtStop> last = call();
  if (!last || last->will_restart || trace::call_result(registers_) != -EINTR ||
      !can_be_made_again(last->call.number)) {
    return;
  }
  // A traced thread is woken even by a signal that it ignores.
  if (signal_ != 0 &&
      (ProcStatus(process_.folder_of(id_)).number("SigCgt", 16) & signal_bit(signal_)) != 0)
    return;
  const trace::Registers before = registers_;
  if (trace::Registers again = before; trace::restart_call(again, blocked_call_)) {
    set_registers(again);
    if (!trace::kShowsRestartCodes) with_eintr_ = before;
  }
}

Tracee::Stop Tracee::await_interrupt(TraceClock::time_point deadline) {
  for (;;) {
    const Stop stop = wait(deadline);
    if (stop == Stop::none || stop == Stop::gone) return stop;
    if (stop == Stop::interrupt || stop == Stop::signal) hide_interruption();
    if (stop == Stop::interrupt) return stop;
    // Any other stop has cancelled the request.
    ::ptrace(PTRACE_INTERRUPT, id_, 0L, 0L);
    resume(PTRACE_CONT);
  }
}

Tracee::Stop Tracee::interrupt_again(TraceClock::time_point deadline) {
  const Stop stop = run_to_next_stop(deadline);
  if (stop == Stop::call_entry) blocked_call_ = trace::call_being_entered(registers_);
  ::ptrace(PTRACE_INTERRUPT, id_, 0L, 0L);
  if (is_stopped()) resume(PTRACE_CONT);
  return stop == Stop::gone ? stop : await_interrupt(deadline);
}

Tracee::Stop Tracee::run_to_next_stop(TraceClock::time_point deadline) {
  resume(PTRACE_SYSCALL);
  return wait(deadline);
}

void Tracee::require(bool has_succeeded) const {
  if (has_succeeded) return;
  if (errno == ESRCH) throw ProcessEnded(process_.pid());
  throw Error("cannot trace process {}: {}", process_.pid(), std::strerror(errno));
}

void Tracee::set_registers(const trace::Registers& registers) {
  require(trace::write_register_set(id_, NT_PRSTATUS, std::as_bytes(std::span(&registers, 1))));
  registers_ = registers;
}

void Tracee::set_vector_state(const trace::VectorState& state) const {
  require(trace::write_register_set(id_, state.kind, std::as_bytes(std::span(state.bytes))));
}

std::uint64_t Tracee::signal_mask() const {
  std::uint64_t mask = 0;
  require(::ptrace(PTRACE_GETSIGMASK, id_, sizeof mask, &mask) == 0);
  return mask;
}

void Tracee::set_signal_mask(std::uint64_t mask) const {
  require(::ptrace(PTRACE_SETSIGMASK, id_, sizeof mask, &mask) == 0);
}

std::uint64_t Tracee::pending_signals() const {
  const ProcStatus status(process_.folder_of(id_));
  return status.number("SigPnd", 16) | status.number("ShdPnd", 16);
}

std::vector<std::uint64_t> Tracee::top_of_stack(const RemoteMappings& mappings) const {
  constexpr std::uint64_t kMostBytes = 128 << 10;
  const std::uint64_t top = trace::stack_pointer(registers_) & ~std::uint64_t{7};
  const RemoteMapping* const stack = mappings.around(top);
  std::vector<std::uint64_t> words(
      (stack == nullptr ? kMostBytes : std::min(stack->end - top, kMostBytes)) / 8);
  words.resize(process_.read_some(top, std::as_writable_bytes(std::span(words))) / 8);
  return words;
}

std::vector<trace::InterruptedContext> Tracee::signal_frames(const RemoteMappings& mappings) const {
  return trace::find_signal_frames(trace::stack_pointer(registers_) & ~std::uint64_t{7},
                                   top_of_stack(mappings));
}

bool Tracee::is_in_restartable_sequence() const {
  constexpr int kGetRseqConfiguration = 0x420f;  // From Linux 5.13.
  constexpr std::uint64_t kSequenceOffset = 8;
  std::uint64_t area = 0;
  return ::ptrace(static_cast<__ptrace_request>(kGetRseqConfiguration), id_, sizeof area, &area) >
             0 &&
         area != 0 && process_.try_read<std::uint64_t>(area + kSequenceOffset).value_or(0) != 0;
}

StoppedThreads::StoppedThreads(const RemoteProcess& process, std::uint32_t running) {
  const TraceClock::time_point give_up = TraceClock::now() + 5s;
  const ThreadReaper reaper(process);
  // A thread may start another before it stops.
  for (std::set<std::uint32_t> seen = {running};;) {
    std::vector<std::unique_ptr<Tracee>> stopping;
    bool has_found_any = false;
    for (const std::uint32_t thread : process.threads()) {
      if (!seen.insert(thread).second) continue;
      has_found_any = true;
      std::unique_ptr<Tracee> tracee = Tracee::interrupt(process, thread);
      if (tracee) stopping.push_back(std::move(tracee));
    }
    if (!has_found_any) break;
    // The others do not stand still for long while one is in a call that cannot be interrupted.
    const TraceClock::time_point deadline = TraceClock::now() + 100ms;
    std::vector<std::unique_ptr<Tracee>> late;
    for (std::unique_ptr<Tracee>& tracee : stopping) {
      const Tracee::Stop stop = tracee->await_interrupt(deadline);
      if (stop != Tracee::Stop::gone)
        (stop == Tracee::Stop::none ? late : threads_).push_back(std::move(tracee));
    }
    if (late.empty()) continue;
    threads_.clear();
    if (TraceClock::now() > give_up) {
      throw Error(
          "thread {} of process {} does not stop, as in a disk's or a network's uninterruptible "
          "wait; try again later",
          late.front()->id(), process.pid());
    }
    seen = {running};
  }
  if (process.has_ended()) throw ProcessEnded(process.pid());
}

void trace_on_own_thread(const std::function<void()>& work) {
  std::exception_ptr failure;
  std::thread([&] {
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
  }).join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace cairn
