#include "record/trace/processor.h"

#include <elf.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "record/trace/register_set.h"

// See call_stub.S.
extern "C" const std::byte cairn_call_stub[], cairn_call_stub_end[];

namespace cairn::trace {
namespace {

constexpr std::size_t kContext = sizeof(siginfo_t);
constexpr std::size_t kSavedRegisters = kContext + offsetof(ucontext_t, uc_mcontext.regs);
constexpr std::size_t kSavedMask = kContext + offsetof(ucontext_t, uc_sigmask);
constexpr std::size_t kRecords = kContext + offsetof(ucontext_t, uc_mcontext.__reserved);

// struct user_sve_header.
struct ScalableHeader {
  std::uint32_t bytes;
  std::uint32_t most_bytes;
  std::uint16_t vector_bytes;
  std::uint16_t most_vector_bytes;
  std::uint16_t flags;
  std::uint16_t reserved;

  bool is_in_use() const { return (flags & 1) != 0; }
  // 32 vectors, and 17 predicates of an eighth of that size.
  std::size_t register_bytes() const {
    return (32 * vector_bytes + 17 * vector_bytes / 8 + 15) / 16 * 16;
  }
};

template <class Value>
Value value_in(const std::string& bytes, std::size_t offset = 0) {
  Value value{};
  std::memcpy(&value, &bytes.at(offset), sizeof value);
  return value;
}

template <class Value>
void append(std::string& bytes, const Value& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// The records that follow the general registers in a signal frame.
std::string records_of(const VectorState& vectors) {
  const std::string& set = vectors.bytes;
  const bool is_scalable = vectors.kind == NT_ARM_SVE;
  const auto header = value_in<ScalableHeader>(set);
  const std::size_t status =
      is_scalable ? sizeof header + header.register_bytes() : offsetof(user_fpsimd_struct, fpsr);
  fpsimd_context plain{{FPSIMD_MAGIC, sizeof plain},
                       value_in<std::uint32_t>(set, status),
                       value_in<std::uint32_t>(set, status + 4)};
  for (std::size_t index = 0; index < std::size(plain.vregs); ++index) {
    plain.vregs[index] = value_in<__uint128_t>(
        set, is_scalable ? sizeof header + index * header.vector_bytes : index * 16);
  }
  std::string records;
  append(records, plain);
  if (is_scalable) {
    const auto bytes = static_cast<std::uint32_t>(sizeof(sve_context) + header.register_bytes());
    append(records, sve_context{{SVE_MAGIC, bytes}, header.vector_bytes});
    records.append(set, sizeof header, header.register_bytes());
  }
  return records;
}

}  // namespace

const std::uint64_t kRedZoneBytes = 0;
const bool kAreThreadLocalsBelow = false;
const bool kShowsRestartCodes = false;

std::uint64_t program_counter(const Registers& registers) { return registers.pc; }
std::uint64_t stack_pointer(const Registers& registers) { return registers.sp; }
void set_program_counter(Registers& registers, std::uint64_t address) { registers.pc = address; }

std::uint64_t thread_pointer(std::uint32_t thread, const Registers& /*registers*/) {
  std::uint64_t pointer = 0;
  read_register_set(thread, NT_ARM_TLS, std::as_writable_bytes(std::span(&pointer, 1)));
  return pointer;
}

bool is_system_call_at(const RemoteProcess& process, std::uint64_t address) {
  return process.try_read<std::uint32_t>(address) == 0xd4000001;  // svc #0
}

SystemCall call_being_entered(const Registers& registers) {
  SystemCall call{static_cast<std::int64_t>(registers.regs[8])};
  std::copy_n(registers.regs, call.arguments.size(), call.arguments.begin());
  return call;
}

std::int64_t call_result(const Registers& registers) {
  return static_cast<std::int64_t>(registers.regs[0]);
}

std::optional<CallAtStop> call_at_stop(const RemoteProcess& process, const Registers& registers) {
  const bool will_restart = is_system_call_at(process, registers.pc);
  if (!will_restart && !is_system_call_at(process, registers.pc - 4)) return std::nullopt;
  Registers on_entry = registers;
  on_entry.pc += will_restart ? 4 : 0;
  return CallAtStop{call_being_entered(registers), will_restart, on_entry};
}

bool restart_call(Registers& registers, const std::optional<SystemCall>& earlier) {
  const SystemCall now = call_being_entered(registers);
  if (!earlier || earlier->number != now.number || earlier->arguments[1] != now.arguments[1])
    return false;
  registers.regs[0] = earlier->arguments[0];
  registers.pc -= 4;
  return true;
}

std::optional<VectorState> read_vector_state(std::uint32_t thread) {
  constexpr int kStreamingSet = 0x40b;
  constexpr int kControlStackSet = 0x410;
  constexpr std::size_t kLongestVector = 96;  // Longer ones do not fit in a plain signal frame.
  std::string bytes(1 << 14, '\0');
  const std::span room = std::as_writable_bytes(std::span(bytes));
  if ((read_register_set(thread, kStreamingSet, room) != 0 &&
       value_in<ScalableHeader>(bytes).is_in_use()) ||
      (read_register_set(thread, kControlStackSet, room) != 0 &&
       value_in<std::uint64_t>(bytes) % 2 != 0)) {
    return std::nullopt;
  }
  if (read_register_set(thread, NT_ARM_SVE, room) != 0) {
    const auto header = value_in<ScalableHeader>(bytes);
    if (header.is_in_use() && header.vector_bytes > kLongestVector) return std::nullopt;
    if (header.is_in_use()) return VectorState{NT_ARM_SVE, bytes.substr(0, header.bytes)};
  }
  const std::size_t size = read_register_set(thread, NT_PRFPREG, room);
  return size == 0 ? std::nullopt : std::optional(VectorState{NT_PRFPREG, bytes.substr(0, size)});
}

SignalFrame make_signal_frame(std::uint64_t /*address*/, const Registers& registers,
                              const VectorState& vectors, std::uint64_t mask) {
  ucontext_t context{};
  // The kernel passes over these impossible flags, and so keeps the thread's alternate stack.
  context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE;
  context.uc_sigmask.__val[0] = mask;
  std::ranges::copy(registers.regs, context.uc_mcontext.regs);
  context.uc_mcontext.sp = registers.sp;
  context.uc_mcontext.pc = registers.pc;
  context.uc_mcontext.pstate = registers.pstate;
  std::ranges::copy(records_of(vectors), context.uc_mcontext.__reserved);
  SignalFrame frame{std::string(kContext, '\0'), kSavedRegisters, kSavedMask};
  append(frame.bytes, context);
  return frame;
}

std::vector<InterruptedContext> find_signal_frames(std::uint64_t address,
                                                   std::span<const std::uint64_t> stack) {
  constexpr std::uint64_t kFirstRecord = std::uint64_t{sizeof(fpsimd_context)} << 32 | FPSIMD_MAGIC;
  constexpr std::size_t kSavedPc = kContext + offsetof(ucontext_t, uc_mcontext.pc);
  std::vector<InterruptedContext> found;
  for (std::size_t at = 0; at + kRecords / 8 < stack.size(); ++at) {
    if (stack[at + kRecords / 8] != kFirstRecord) continue;
    found.push_back({address + at * 8 + kSavedPc, stack[at + kSavedPc / 8],
                     static_cast<std::int64_t>(stack[at + kSavedRegisters / 8]),
                     stack[at + kSavedMask / 8]});
  }
  return found;
}

std::span<const std::byte> call_stub() { return {cairn_call_stub, cairn_call_stub_end}; }

Registers registers_for_stub(Registers registers, std::uint64_t stub, std::uint64_t plan) {
  constexpr std::uint64_t kBranchType = 3 << 10;
  registers.pc = stub;
  registers.sp = registers.regs[19] = plan;
  registers.regs[29] = registers.regs[30] = 0;
  registers.pstate &= ~kBranchType;
  return registers;
}

}  // namespace cairn::trace
