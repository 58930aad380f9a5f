#pragma once

#include <functional>
#include <memory>

#include "record/trace/runtime.h"
#include "record/trace/tracee.h"

namespace cairn {

// What the stub runs, on the thread's own stack. It needs no tracer: it makes the calls, restores
// errno and the signal mask, takes up the interrupted wait, and then the rest by rt_sigreturn.
struct CallPlan {
  struct Step {
    std::uint64_t function;  // 0 ends the list.
    std::array<std::uint64_t, 3> arguments;
    std::uint64_t result;
    std::uint64_t copy_result_to;
  };

  std::uint64_t errno_location;
  std::uint64_t frame;
  std::uint64_t mask;    // Where the frame has it.
  std::uint64_t result;  // Likewise, for that of the wait.
  trace::SystemCall wait;
  std::array<Step, 5> steps;
  std::array<std::array<char, 128>, 2> texts;
};

// Some calls of functions, on one thread of another process. The thread notices nothing.
class RemoteCalls {
 public:
  // Stops a thread at a safe point, which is not below a call of `unsafe_caller`.
  explicit RemoteCalls(const RemoteRuntime& runtime, RemoteRange unsafe_caller = {});

  std::uint32_t thread() const { return tracee_->id(); }

  // Returns the call's number.
  std::size_t add(std::uint64_t function, std::array<std::uint64_t, 3> arguments = {});
  void pass_result(std::size_t from, std::size_t to, std::size_t argument);
  // Returns its address. A text may also be changed while the calls run.
  std::uint64_t set_text(std::size_t number, std::string_view text);

  // `observe` is told of each system call that they make, once it has returned. If it throws, or
  // they take too long, they go on alone. Otherwise the thread is stopped until this is destroyed.
  using Observer = std::function<void(const trace::SystemCall&, std::int64_t result)>;
  void run(const Observer& observe = {});
  std::uint64_t result_of(std::size_t call) const { return plan_.steps[call].result; }

 private:
  std::uint64_t address_of(const void* part_of_plan) const;
  void follow(RemoteRange stub, const Observer& observe);

  const RemoteRuntime& runtime_;
  std::unique_ptr<Tracee> tracee_;
  trace::VectorState vectors_;
  std::uint64_t mask_;
  std::optional<trace::Registers> on_entry_to_wait_;
  trace::SignalFrame frame_;
  std::uint64_t plan_address_ = 0;
  CallPlan plan_{};
  std::size_t count_ = 0;
};

}  // namespace cairn
