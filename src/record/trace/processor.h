#pragma once

// All that tracing asks of a processor. The build picks the folder arch/CPU.

#include <sys/user.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "record/proc/remote_process.h"

namespace cairn::trace {

using Registers = user_regs_struct;

struct SystemCall {
  std::int64_t number = -1;
  std::array<std::uint64_t, 6> arguments{};
};

// How far below the stack pointer a function may keep data.
extern const std::uint64_t kRedZoneBytes;
// Whether a thread's variables lie below its thread pointer and glibc's record of the thread above
// it, and not the other way round.
extern const bool kAreThreadLocalsBelow;
// Whether a tracer sees the kernel's code for restarting a call, and can set it. Otherwise the
// kernel has already moved the thread back, and lost the first argument of a call that failed.
extern const bool kShowsRestartCodes;

std::uint64_t program_counter(const Registers& registers);
std::uint64_t stack_pointer(const Registers& registers);
void set_program_counter(Registers& registers, std::uint64_t address);
std::uint64_t thread_pointer(std::uint32_t thread, const Registers& registers);
bool is_system_call_at(const RemoteProcess& process, std::uint64_t address);

// At a stop for a system call.
SystemCall call_being_entered(const Registers& registers);
std::int64_t call_result(const Registers& registers);

// At any other stop: the call that the thread is about to make again, or else has just left.
struct CallAtStop {
  SystemCall call;
  bool will_restart;
  Registers on_entry;  // As they will be when the kernel is entered again.
};
std::optional<CallAtStop> call_at_stop(const RemoteProcess& process, const Registers& registers);

// Has a call that failed with EINTR start again. `earlier` is that call as it was last seen.
bool restart_call(Registers& registers, const std::optional<SystemCall>& earlier);

// The floating-point and vector registers, as one of ptrace's sets.
struct VectorState {
  int kind = 0;
  std::string bytes;
};
// Nothing, if a call cannot be made from this state.
std::optional<VectorState> read_vector_state(std::uint32_t thread);

// What rt_sigreturn takes to restore a thread, to be written at an address that 64 divides.
struct SignalFrame {
  std::string bytes;
  std::size_t result_offset;  // Of the register in which a system call returns.
  std::size_t mask_offset;
};
SignalFrame make_signal_frame(std::uint64_t address, const Registers& registers,
                              const VectorState& vectors, std::uint64_t mask);

// What a signal handler will return to, unless it has done so and the frame is stale.
struct InterruptedContext {
  std::uint64_t program_counter_address;
  std::uint64_t program_counter;
  std::int64_t result;
  std::uint64_t mask;
};
std::vector<InterruptedContext> find_signal_frames(std::uint64_t address,
                                                   std::span<const std::uint64_t> stack);

// The code that runs a CallPlan (remote_calls.h), and the registers that start it.
std::span<const std::byte> call_stub();
Registers registers_for_stub(Registers registers, std::uint64_t stub, std::uint64_t plan);

}  // namespace cairn::trace
