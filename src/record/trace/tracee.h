#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "record/proc/remote_process.h"
#include "record/trace/processor.h"

namespace cairn {

using TraceClock = std::chrono::steady_clock;

// The system call in which a thread is waiting. It need not be traced.
std::optional<trace::SystemCall> blocked_call_of(const RemoteProcess& process,
                                                 std::uint32_t thread);

// A thread under ptrace, for as long as this lives. No stop is ever consumed by a wait, so if cairn
// is killed, the thread goes on and gets any signal that it was stopped for.
//
// Only the thread that made it may use it. That must have SIGCHLD blocked, and not ignored.
class Tracee {
 public:
  enum class Stop : std::uint8_t { none, interrupt, call_entry, call_exit, signal, gone };

  // Asks the thread to stop. Null if it has ended. Throws an Error if it may not be traced.
  static std::unique_ptr<Tracee> interrupt(const RemoteProcess& process, std::uint32_t thread);
  Tracee(const Tracee&) = delete;
  Tracee& operator=(const Tracee&) = delete;
  ~Tracee();

  // Waits for that stop, and keeps it from showing as EINTR. Signals are delivered meanwhile.
  // Returns `interrupt`, `gone`, or `none` if the time is up.
  Stop await_interrupt(TraceClock::time_point deadline);
  // From a stop: lets it take up its system call again, and stops it there.
  Stop interrupt_again(TraceClock::time_point deadline);
  // Runs it to the next stop of any kind, delivering the signal that it was stopped for.
  Stop run_to_next_stop(TraceClock::time_point deadline);

  const RemoteProcess& process() const { return process_; }
  std::uint32_t id() const { return id_; }
  bool is_stopped() const { return stop_ != Stop::none && stop_ != Stop::gone; }
  int signal() const { return signal_; }

  // These are for a stopped thread. They throw ProcessEnded if it has been killed.
  const trace::Registers& registers() const { return registers_; }
  void set_registers(const trace::Registers& registers);
  void set_vector_state(const trace::VectorState& state) const;
  std::uint64_t signal_mask() const;
  void set_signal_mask(std::uint64_t mask) const;
  // Its own and its process's.
  std::uint64_t pending_signals() const;
  std::uint64_t program_counter() const { return trace::program_counter(registers_); }
  std::uint64_t thread_pointer() const { return trace::thread_pointer(id_, registers_); }
  std::optional<trace::CallAtStop> call() const {
    return trace::call_at_stop(process_, registers_);
  }
  std::vector<std::uint64_t> top_of_stack(const RemoteMappings& mappings) const;
  // Those near the top of its stack.
  std::vector<trace::InterruptedContext> signal_frames(const RemoteMappings& mappings) const;
  // False if the frame is stale: a handler has more signals blocked than what it interrupted.
  bool may_be_in_handler_of(const trace::InterruptedContext& context) const {
    return (signal_mask() & ~context.mask) != 0;
  }
  // Whether it may be in a restartable sequence, which only the kernel can abort.
  bool is_in_restartable_sequence() const;

 private:
  Tracee(const RemoteProcess& process, std::uint32_t id) : process_(process), id_(id) {}
  void note_blocked_call();
  Stop wait(TraceClock::time_point deadline);
  void resume(int request);
  void hide_interruption();
  void require(bool has_succeeded) const;

  const RemoteProcess& process_;
  std::uint32_t id_;
  Stop stop_ = Stop::none;
  bool is_in_call_ = false;
  int signal_ = 0;
  trace::Registers registers_{};
  std::optional<trace::SystemCall> blocked_call_;
  std::optional<trace::Registers> with_eintr_;  // Until a call that was set to restart has done so.
};

// All threads of a process, stopped for as long as this lives.
class StoppedThreads {
 public:
  // `running` is traced already, and so left out. Throws an Error if the others will not stop.
  explicit StoppedThreads(const RemoteProcess& process, std::uint32_t running = 0);

  auto begin() const { return threads_.begin(); }
  auto end() const { return threads_.end(); }

 private:
  std::vector<std::unique_ptr<Tracee>> threads_;
};

// A tracee in an uninterruptible wait cannot be let go, and would stop for good when it wakes. Only
// its tracer's end frees it, so this runs `work` on a thread that ends. Exceptions pass through.
void trace_on_own_thread(const std::function<void()>& work);

}  // namespace cairn
