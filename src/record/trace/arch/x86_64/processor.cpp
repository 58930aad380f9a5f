#include "record/trace/processor.h"

#include <cpuid.h>
#include <elf.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "record/trace/register_set.h"

// See call_stub.S.
extern "C" const std::byte cairn_call_stub[], cairn_call_stub_end[];

namespace cairn::trace {
namespace {

// The kernel's own codes, which no program sees.
constexpr std::int64_t kRestartAlways = -512;
constexpr std::int64_t kRestartUnlessHandled = -514;
constexpr std::int64_t kRestartFromBlock = -516;

constexpr std::uint64_t kUserCodeSegment = 0x33;
constexpr std::size_t kLegacyBytes = 512;
constexpr std::size_t kGregs = offsetof(ucontext_t, uc_mcontext.gregs);

template <class Value>
void put_at(std::string& bytes, std::size_t offset, const Value& value) {
  std::memcpy(&bytes.at(offset), &value, sizeof value);
}

// Marks an XSAVE area as a signal frame's. Kernels differ in where they look for the closing mark:
// at the end of what is in use, or of what the thread may use. So every later part has one.
void mark_for_sigreturn(std::string& area) {
  constexpr std::size_t kSoftwareBytes = 464;
  std::uint64_t in_use = 0;
  std::memcpy(&in_use, &area[kLegacyBytes], sizeof in_use);
  std::vector<std::uint32_t> ends = {kLegacyBytes + 64};
  for (unsigned part = 2; part < 63; ++part) {
    std::array<unsigned, 4> leaf{};
    __cpuid_count(0xd, part, leaf[0], leaf[1], leaf[2], leaf[3]);
    const std::uint32_t end = leaf[0] + leaf[1];
    if ((in_use >> part & 1) != 0) ends.front() = std::max(ends.front(), end);
    if (end <= area.size()) ends.push_back(end);
    if (end == area.size()) break;
  }
  area.resize(area.size() + FP_XSTATE_MAGIC2_SIZE);
  for (const std::uint32_t end : ends) {
    if (end >= ends.front()) put_at(area, end, FP_XSTATE_MAGIC2);
  }
  put_at(area, kSoftwareBytes,
         _fpx_sw_bytes{FP_XSTATE_MAGIC1, ends.front() + 4, in_use | 3, ends.front()});
}

}  // namespace

const std::uint64_t kRedZoneBytes = 128;
const bool kAreThreadLocalsBelow = true;
const bool kShowsRestartCodes = true;

std::uint64_t program_counter(const Registers& registers) { return registers.rip; }
std::uint64_t stack_pointer(const Registers& registers) { return registers.rsp; }
void set_program_counter(Registers& registers, std::uint64_t address) { registers.rip = address; }
std::uint64_t thread_pointer(std::uint32_t /*thread*/, const Registers& registers) {
  return registers.fs_base;
}

bool is_system_call_at(const RemoteProcess& process, std::uint64_t address) {
  return process.try_read<std::uint16_t>(address) == 0x050f;
}

SystemCall call_being_entered(const Registers& registers) {
  return {static_cast<std::int64_t>(registers.orig_rax),
          {registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8, registers.r9}};
}

std::int64_t call_result(const Registers& registers) {
  return static_cast<std::int64_t>(registers.rax);
}

std::optional<CallAtStop> call_at_stop(const RemoteProcess& /*process*/,
                                       const Registers& registers) {
  Registers on_entry = registers;
  const std::int64_t result = call_result(registers);
  if (call_being_entered(registers).number < 0) return std::nullopt;
  if (result == kRestartFromBlock) on_entry.orig_rax = SYS_restart_syscall;
  on_entry.rax = static_cast<std::uint64_t>(-ENOSYS);
  return CallAtStop{call_being_entered(on_entry),
                    result >= kRestartFromBlock && result <= kRestartAlways, on_entry};
}

bool restart_call(Registers& registers, const std::optional<SystemCall>& /*earlier*/) {
  registers.rax = static_cast<std::uint64_t>(kRestartUnlessHandled);
  return true;
}

std::optional<VectorState> read_vector_state(std::uint32_t thread) {
  // A return from a call that the processor did not see would fault.
  constexpr int kShadowStack = 0x204;
  std::string bytes(1 << 15, '\0');
  const std::span room = std::as_writable_bytes(std::span(bytes));
  if (read_register_set(thread, kShadowStack, room.first(8)) != 0) return std::nullopt;
  for (const int kind : {NT_X86_XSTATE, NT_PRFPREG}) {
    if (const std::size_t size = read_register_set(thread, kind, room))
      return VectorState{kind, bytes.substr(0, size)};
  }
  return std::nullopt;
}

SignalFrame make_signal_frame(std::uint64_t address, const Registers& registers,
                              const VectorState& vectors, std::uint64_t mask) {
  constexpr std::size_t kVectorsOffset = (sizeof(ucontext_t) + 63) / 64 * 64;
  constexpr unsigned long kHasXstate = 1;
  constexpr unsigned long kHasStackSegment = 6;
  const Registers& r = registers;
  const std::array<unsigned long long, REG_CSGSFS + 1> words = {r.r8,
                                                                r.r9,
                                                                r.r10,
                                                                r.r11,
                                                                r.r12,
                                                                r.r13,
                                                                r.r14,
                                                                r.r15,
                                                                r.rdi,
                                                                r.rsi,
                                                                r.rbp,
                                                                r.rbx,
                                                                r.rdx,
                                                                r.rax,
                                                                r.rcx,
                                                                r.rsp,
                                                                r.rip,
                                                                r.eflags,
                                                                r.cs | r.ss << 48};
  ucontext_t context{.uc_flags =
                         kHasStackSegment | (vectors.kind == NT_X86_XSTATE ? kHasXstate : 0)};
  // The kernel passes over these impossible flags, and so keeps the thread's alternate stack.
  context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE;
  std::ranges::copy(words, context.uc_mcontext.gregs);
  context.uc_mcontext.fpregs = reinterpret_cast<fpregset_t>(address + kVectorsOffset);
  context.uc_sigmask.__val[0] = mask;

  std::string area = vectors.bytes;
  if (vectors.kind == NT_X86_XSTATE) mark_for_sigreturn(area);
  SignalFrame frame{std::string(kVectorsOffset, '\0') + area, kGregs + REG_RAX * 8,
                    offsetof(ucontext_t, uc_sigmask)};
  put_at(frame.bytes, 0, context);
  return frame;
}

std::vector<InterruptedContext> find_signal_frames(std::uint64_t address,
                                                   std::span<const std::uint64_t> stack) {
  constexpr std::size_t kMask = offsetof(ucontext_t, uc_sigmask) / 8;
  std::vector<InterruptedContext> found;
  for (std::size_t at = 0; at + kMask < stack.size(); ++at) {
    const std::uint64_t* const saved = &stack[at + kGregs / 8];
    const bool has_flags_and_no_link = stack[at] < 8 && stack[at + 1] == 0;
    if (!has_flags_and_no_link || (saved[REG_CSGSFS] & 0xffff'ffff'ffff) != kUserCodeSegment)
      continue;
    found.push_back({address + at * 8 + kGregs + REG_RIP * 8, saved[REG_RIP],
                     static_cast<std::int64_t>(saved[REG_RAX]), stack[at + kMask]});
  }
  return found;
}

std::span<const std::byte> call_stub() { return {cairn_call_stub, cairn_call_stub_end}; }

Registers registers_for_stub(Registers registers, std::uint64_t stub, std::uint64_t plan) {
  constexpr std::uint64_t kDirectionFlag = 0x400;
  registers.rip = stub;
  registers.rsp = registers.rbx = plan;
  registers.orig_rax = UINT64_MAX;  // So that the kernel restarts nothing.
  registers.eflags &= ~kDirectionFlag;
  return registers;
}

}  // namespace cairn::trace
