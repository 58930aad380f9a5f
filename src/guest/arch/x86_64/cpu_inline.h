#pragma once

// x86-64's part of guest/arch/cpu.h, which says what each of these is.

#include <linux/audit.h>

#include <elf.h>
#include <ucontext.h>
#include <algorithm>
#include <array>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

// The saved frame pointer and the return address end the frame. Using it gives the function both.
#define CAIRN_ANCHOR static_cast<const std::uintptr_t*>(__builtin_frame_address(0))

namespace cairn::guest::cpu {

inline constexpr std::uintptr_t kLargestPage = 4096;
inline constexpr unsigned kAddressBits = 47;
inline constexpr unsigned kImpossibleBit = 47;
inline constexpr std::int64_t kBranchReach = std::int64_t{1} << 31;
inline constexpr std::size_t kRegisterArguments = 6;
inline constexpr bool kHasLinkRegister = false;
inline constexpr bool kHasClock = true;
inline constexpr bool kWalksJavaFrames = true;
inline constexpr std::uint32_t kAuditArch = AUDIT_ARCH_X86_64;
inline constexpr const char* kVdsoClockGettime = "__vdso_clock_gettime";
inline constexpr const char* kReferenceLibrary = "libunwind.so.8";
inline constexpr const char* kReferenceBacktrace = "unw_backtrace";
// Four rotations of %rdi, and xchg %rbx, %rbx. %rax points to the request and its arguments.
inline constexpr std::string_view kClientRequest =
    "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33\x48\x87\xdb";

inline constexpr std::uint64_t kRelativeRelocation = R_X86_64_RELATIVE;
inline constexpr std::array<std::uint64_t, 3> kSymbolRelocations = {R_X86_64_64, R_X86_64_GLOB_DAT,
                                                                    R_X86_64_JUMP_SLOT};

inline constexpr std::uint8_t kFramePointer = 6;
inline constexpr std::uint8_t kStackPointer = 7;
inline constexpr std::uint8_t kReturnAddress = 16;
inline constexpr std::uint8_t kProgramCounter = 16;
inline constexpr std::size_t kRegisterCount = 17;
using Registers = std::array<std::uintptr_t, kRegisterCount>;

// When a signal handler returns, the stack pointer points at a ucontext_t.
inline constexpr std::size_t kSignalRegisters = offsetof(ucontext_t, uc_mcontext.gregs) / 8;
inline constexpr std::size_t kSignalFp = kSignalRegisters + REG_RBP;
inline constexpr std::size_t kSignalSp = kSignalRegisters + REG_RSP;
inline constexpr std::size_t kSignalPc = kSignalRegisters + REG_RIP;

struct [[gnu::packed]] AbsoluteJump {
  std::array<std::uint8_t, 4> landing_pad = {0xf3, 0x0f, 0x1e, 0xfa};  // endbr64
  std::array<std::uint8_t, 2> load = {0x49, 0xbb};                     // mov $target, %r11
  std::uintptr_t target;
  std::array<std::uint8_t, 3> jump = {0x41, 0xff, 0xe3};  // jmp *%r11
};

using NearJump = std::array<std::uint8_t, 5>;

inline std::uintptr_t page_bytes() { return kLargestPage; }

inline bool is_undescribed_signal_return(std::uint64_t /*code*/) { return false; }
inline bool is_undescribed_stub(const std::array<std::uint32_t, 4>& /*code*/) { return false; }

inline void find_signal_arguments(void* /*stack*/, const void* /*returns_to*/, siginfo_t*& /*info*/,
                                  ucontext_t*& /*context*/) {}

inline const std::uintptr_t* stack_of(const std::uintptr_t* anchor) { return anchor + 2; }
inline std::uintptr_t without_signature(std::uintptr_t address) { return address; }
inline std::uintptr_t compared_bits(std::uintptr_t word) { return word; }

inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

inline std::uint64_t ordered_cycles() {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  asm volatile("lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
  return high << 32 | low;
}

inline void relax() { asm volatile("pause"); }

inline std::uint32_t swap_unlocked(std::uint32_t& word, std::uint32_t value) {
  asm("orl $0, %0" : "+m"(word));
  const std::uint32_t before = word;
  word = value;
  return before;
}

inline bool has_system_call_instruction(std::string_view code) {
  constexpr std::string_view kSyscall = "\x0f\x05";
  for (std::size_t at = code.find(kSyscall); at != code.npos; at = code.find(kSyscall, at + 1)) {
    // If a byte near zero follows, the two opcode bytes are most likely a part of a displacement.
    if (at + 2 == code.size() || std::abs(static_cast<signed char>(code[at + 2])) > 8) return true;
  }
  return false;
}

[[gnu::always_inline]] inline void capture_registers(Registers& registers) {
  asm volatile(
      "mov %%rbx, 3*8(%0); mov %%rbp, 6*8(%0); mov %%rsp, 7*8(%0)\n"
      "mov %%r12, 12*8(%0); mov %%r13, 13*8(%0); mov %%r14, 14*8(%0); mov %%r15, 15*8(%0)\n"
      "lea 0(%%rip), %%rax; mov %%rax, 16*8(%0)"
      :
      : "r"(registers.data())
      : "rax", "memory");
}

template <int offset>
std::uint64_t clock_word() {
  std::uint64_t word = 0;
  asm volatile("mov %%gs:%c1, %0" : "=r"(word) : "i"(offset) : "memory");
  return word;
}

template <int offset>
void add_to_clock_word(std::uint64_t added) {
  asm volatile("add %0, %%gs:%c1" : : "r"(added), "i"(offset) : "memory");
}

inline constexpr int kGoroutineDepth = -1;

// mov N(%rsp), %rdi; mov 8(%rdi), %rsi; sub M(%rsp), %rsi. A load of the TLS offset may come first.
inline std::optional<std::uint32_t> goroutine_word(std::string_view code) {
  const std::size_t load = code.find("\x48\x8b\x7c\x24");
  if (load == std::string_view::npos || code.size() < load + 14) return std::nullopt;
  code.remove_prefix(load + 4);
  const auto offset = static_cast<std::uint8_t>(code.front());
  code.remove_prefix(1);
  if (!code.starts_with("\x48\x8b\x77\x08\x48\x2b")) return std::nullopt;
  code.remove_prefix(6);
  const bool has_depth = offset == 8 ? code.starts_with("\x34\x24")
                                     : code.starts_with("\x74\x24") && code[2] == offset - 8;
  return has_depth && offset % 8 == 0 ? std::optional(offset / 8U) : std::nullopt;
}

// Compilers may schedule other instructions between the push and the move. If one of those could
// move the stack pointer, %rbp is taken for an ordinary register.
inline bool sets_up_frame_pointer(std::string_view code) {
  constexpr std::size_t kLongestPrologue = 32;
  constexpr std::string_view kLandingPad = "\xf3\x0f\x1e\xfa";
  if (code.starts_with(kLandingPad)) code.remove_prefix(kLandingPad.size());
  const std::size_t move = code.substr(0, kLongestPrologue).find("\x48\x89\xe5");  // mov %rsp, %rbp
  if (!code.starts_with('\x55') || move == std::string_view::npos) return false;   // push %rbp
  return std::ranges::none_of(code.substr(1, move - 1), [](std::uint8_t byte) {
    return (byte & 0xf8) == 0x50 || byte == 0xec || byte == 0xc4;  // push, sub or add on %rsp
  });
}

}  // namespace cairn::guest::cpu
