#include "record/trace/remote_calls.h"

#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

#include "record/trace/call_plan_layout.h"
#include "record/trace/safe_point.h"

namespace cairn {
namespace {

static_assert(offsetof(CallPlan, errno_location) == CAIRN_PLAN_ERRNO_LOCATION &&
              offsetof(CallPlan, frame) == CAIRN_PLAN_FRAME &&
              offsetof(CallPlan, mask) == CAIRN_PLAN_MASK &&
              offsetof(CallPlan, result) == CAIRN_PLAN_RESULT &&
              offsetof(CallPlan, wait.number) == CAIRN_PLAN_NUMBER &&
              offsetof(CallPlan, wait.arguments) == CAIRN_PLAN_ARGUMENTS &&
              offsetof(CallPlan, steps) == CAIRN_PLAN_STEPS &&
              offsetof(CallPlan::Step, result) == CAIRN_STEP_RESULT &&
              offsetof(CallPlan::Step, copy_result_to) == CAIRN_STEP_COPY_TO &&
              sizeof(CallPlan::Step) == CAIRN_STEP_BYTES);

// A fault kills a process that has blocked its signal.
constexpr std::uint64_t kSignalsThatWait =
    ~(1ULL << (SIGSEGV - 1) | 1ULL << (SIGBUS - 1) | 1ULL << (SIGSYS - 1));

}  // namespace

RemoteCalls::RemoteCalls(const RemoteRuntime& runtime, RemoteRange unsafe_caller)
    : runtime_(runtime),
      tracee_(stop_at_safe_point(runtime, unsafe_caller)),
      mask_(tracee_->signal_mask()) {
  const std::optional<trace::VectorState> vectors = trace::read_vector_state(thread());
  if (!vectors) throw ProcessEnded(runtime.process().pid());
  vectors_ = *vectors;
  if (const std::optional<trace::CallAtStop> call = tracee_->call(); call && call->will_restart) {
    plan_.wait = call->call;
    on_entry_to_wait_ = call->on_entry;
  }
  const trace::Registers registers = on_entry_to_wait_.value_or(tracee_->registers());
  const std::size_t frame_bytes =
      trace::make_signal_frame(0, registers, vectors_, mask_).bytes.size();
  plan_.frame = (trace::stack_pointer(registers) - trace::kRedZoneBytes - frame_bytes) / 64 * 64;
  frame_ = trace::make_signal_frame(plan_.frame, registers, vectors_, mask_);
  // If cairn is killed, the frame stays while the thread waits, and must read as a wait's.
  constexpr std::int64_t kInterrupted = -EINTR;
  if (on_entry_to_wait_)
    std::memcpy(&frame_.bytes[frame_.result_offset], &kInterrupted, sizeof kInterrupted);
  plan_.errno_location = runtime.libc().find("__errno_location").begin;
  plan_.mask = plan_.frame + frame_.mask_offset;
  plan_.result = plan_.frame + frame_.result_offset;
  plan_address_ = (plan_.frame - sizeof plan_) / 16 * 16;
}

std::uint64_t RemoteCalls::address_of(const void* part_of_plan) const {
  return plan_address_ + static_cast<std::uint64_t>(static_cast<const char*>(part_of_plan) -
                                                    reinterpret_cast<const char*>(&plan_));
}

std::size_t RemoteCalls::add(std::uint64_t function, std::array<std::uint64_t, 3> arguments) {
  CallPlan::Step& step = plan_.steps.at(count_);
  step = {function, arguments, 0, address_of(&step.result)};
  return count_++;
}

void RemoteCalls::pass_result(std::size_t from, std::size_t to, std::size_t argument) {
  plan_.steps.at(from).copy_result_to = address_of(&plan_.steps.at(to).arguments.at(argument));
}

std::uint64_t RemoteCalls::set_text(std::size_t number, std::string_view text) {
  auto& room = plan_.texts.at(number);
  room = {};
  text.copy(room.data(), room.size() - 1);
  runtime_.process().write(address_of(&room), room);
  return address_of(&room);
}

// Whatever step cairn is killed at, the thread can go on from there.
void RemoteCalls::run(const Observer& observe) {
  const RemoteProcess& process = runtime_.process();
  const std::span<const std::byte> stub = trace::call_stub();
  const std::uint64_t stub_address = runtime_.room_for_code(stub.size());
  std::vector<std::byte> replaced(stub.size());
  process.read_bytes(stub_address, replaced);
  process.write_bytes(stub_address, stub);
  process.write_bytes(plan_.frame, std::as_bytes(std::span(frame_.bytes)));
  process.write(plan_address_, plan_);
  tracee_->set_registers(
      trace::registers_for_stub(tracee_->registers(), stub_address, plan_address_));
  tracee_->set_signal_mask(mask_ | kSignalsThatWait);

  follow({stub_address, stub_address + stub.size() + 1}, observe);
  plan_.steps = process.read<CallPlan>(plan_address_).steps;
  if (on_entry_to_wait_) {
    // The thread is entering its wait again, and will return from it as if nothing had happened.
    tracee_->set_signal_mask(mask_);
    tracee_->set_vector_state(vectors_);
    tracee_->set_registers(*on_entry_to_wait_);
  } else if (tracee_->run_to_next_stop(TraceClock::now() + std::chrono::seconds(3)) !=
             Tracee::Stop::call_exit) {
    return;
  }
  process.write_bytes(stub_address, replaced);
  // A frame that stayed on the stack could be mistaken for a signal handler's.
  process.write_bytes(plan_.frame, std::vector<std::byte>(frame_.bytes.size()));
}

// Returns when the stub makes its last system call.
void RemoteCalls::follow(RemoteRange stub, const Observer& observe) {
  const std::uint32_t pid = runtime_.process().pid();
  // On a busy machine each system call is slow, since it stops the thread twice.
  const TraceClock::time_point give_up = TraceClock::now() + std::chrono::seconds(60);
  for (trace::SystemCall call;;) {
    const auto deadline = std::min(give_up, TraceClock::now() + std::chrono::seconds(10));
    const Tracee::Stop stop = tracee_->run_to_next_stop(deadline);
    if (stop == Tracee::Stop::gone) throw ProcessEnded(pid);
    if (stop == Tracee::Stop::none || TraceClock::now() > give_up) {
      throw Error(
          "a call in process {} has not returned, as when another thread keeps a lock of "
          "the loader's; it will end by itself",
          pid);
    }
    const bool is_in_stub = stub.contains(tracee_->program_counter());
    if (stop == Tracee::Stop::call_entry) {
      call = trace::call_being_entered(tracee_->registers());
      if (is_in_stub && call.number != SYS_rt_sigprocmask) return;
    } else if (stop == Tracee::Stop::call_exit && !is_in_stub && observe) {
      observe(call, trace::call_result(tracee_->registers()));
    } else if (stop == Tracee::Stop::call_exit && is_in_stub) {
      // The stub has restored the mask, but what has come meanwhile must interrupt the wait.
      if ((tracee_->pending_signals() & ~mask_) != 0)
        tracee_->set_signal_mask(mask_ | kSignalsThatWait);
    } else if (stop == Tracee::Stop::signal && is_in_stub) {
      // So must one that comes just now. The kernel queues it again if it is blocked, but behind
      // any others of its number, and real-time signals have to keep their order.
      if (tracee_->signal() < __SIGRTMIN ||
          (tracee_->pending_signals() >> (tracee_->signal() - 1) & 1) == 0)
        tracee_->set_signal_mask(mask_ | kSignalsThatWait);
    }
  }
}

}  // namespace cairn
