#pragma once

// arm64's part of guest/arch/cpu.h, which says what each of these is.

#include <elf.h>
#include <linux/audit.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

// The saved frame pointer and return address may lie anywhere in a frame. So the anchor is a copy
// of them, followed by the caller's stack pointer.
#define CAIRN_ANCHOR                                                           \
  (std::array{*static_cast<const std::uintptr_t*>(__builtin_frame_address(0)), \
              reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)),   \
              reinterpret_cast<std::uintptr_t>(__builtin_dwarf_cfa())}         \
       .data())

namespace cairn::guest::cpu {

inline constexpr std::uintptr_t kLargestPage = 65536;
inline constexpr unsigned kAddressBits = 48;
inline constexpr unsigned kImpossibleBit = 0;
inline constexpr std::int64_t kBranchReach = std::int64_t{1} << 27;
inline constexpr std::size_t kRegisterArguments = 8;
inline constexpr bool kHasLinkRegister = true;
inline constexpr bool kHasClock = false;
inline constexpr bool kWalksJavaFrames = false;
inline constexpr std::uint32_t kAuditArch = AUDIT_ARCH_AARCH64;
inline constexpr const char* kVdsoClockGettime = "__kernel_clock_gettime";
// glibc's calls libgcc's. libunwind 1.6 stops at a signed return address.
inline constexpr const char* kReferenceLibrary = "libc.so.6";
inline constexpr const char* kReferenceBacktrace = "backtrace";
// Four rotations of x12, and orr x10, x10, x10. x4 points to the request and its arguments.
inline constexpr std::string_view kClientRequest =
    "\x8c\x0d\xcc\x93\x8c\x35\xcc\x93\x8c\xcd\xcc\x93\x8c\xf5\xcc\x93\x4a\x01\x0a\xaa";

inline constexpr std::uint64_t kRelativeRelocation = R_AARCH64_RELATIVE;
inline constexpr std::array<std::uint64_t, 3> kSymbolRelocations = {
    R_AARCH64_ABS64, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT};

inline constexpr std::uint8_t kFramePointer = 29;
inline constexpr std::uint8_t kReturnAddress = 30;
inline constexpr std::uint8_t kStackPointer = 31;
inline constexpr std::uint8_t kProgramCounter = 32;
inline constexpr std::size_t kRegisterCount = 33;
using Registers = std::array<std::uintptr_t, kRegisterCount>;

// When a signal handler returns, the stack pointer points at a siginfo_t and then a ucontext_t.
// That has the registers in DWARF's order.
inline constexpr std::size_t kSignalRegisters =
    (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs)) / 8;
inline constexpr std::size_t kSignalFp = kSignalRegisters + kFramePointer;
inline constexpr std::size_t kSignalSp = kSignalRegisters + kStackPointer;
inline constexpr std::size_t kSignalPc = kSignalRegisters + kProgramCounter;

// It needs no landing pad: changing a page's protection takes its branch target checks away.
struct [[gnu::packed]] AbsoluteJump {
  std::uint32_t load = 0x58000050;  // ldr x16, .+8
  std::uint32_t jump = 0xd61f0200;  // br x16
  std::uintptr_t target;
};

using NearJump = std::uint32_t;

inline std::uintptr_t page_bytes() {
  static constinit std::atomic<std::uintptr_t> known = 0;
  if (known.load(std::memory_order_relaxed) == 0) known = getauxval(AT_PAGESZ);
  return known.load(std::memory_order_relaxed);
}

inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  register long x5 asm("x5") = f;
  asm volatile("svc #0"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
               : "memory");
  return x0;
}

inline bool has_system_call_instruction(std::string_view code) {
  return code.find(std::string_view("\x01\x00\x00\xd4", 4)) != std::string_view::npos;  // svc #0
}

// The frame pointer does not tell where the caller's frame begins.
inline bool sets_up_frame_pointer(std::string_view /*code*/) { return false; }

inline constexpr int kGoroutineDepth = 1;

// mov x9, x0; ldr x28, [sp]; bl save_g; ldr x5, [x28, #8]; ldr x6, [sp, #8]
inline std::optional<std::uint32_t> goroutine_word(std::string_view code) {
  std::array<std::uint32_t, 5> words{};
  if (code.size() < sizeof words) return std::nullopt;
  __builtin_memcpy(words.data(), code.data(), sizeof words);
  words[2] >>= 26;
  constexpr std::array<std::uint32_t, 5> kReturn = {0xaa0003e9, 0xf94003fc, 0x25, 0xf9400785,
                                                    0xf94007e6};
  return words == kReturn ? std::optional(0U) : std::nullopt;
}

// mov x8, #139; svc #0. Since Linux 5.8 the vDSO has no unwind information for it.
inline bool is_undescribed_signal_return(std::uint64_t code) { return code == 0xd4000001'd2801168; }

// adrp x16; ldr x17; add x16; br x17
inline bool is_undescribed_stub(const std::array<std::uint32_t, 4>& code) {
  return (code[0] & 0x9f00001f) == 0x90000010 && code[3] == 0xd61f0220;
}

inline void find_signal_arguments(void* stack, const void* returns_to, siginfo_t*& info,
                                  ucontext_t*& context) {
  std::uint64_t code = 0;
  __builtin_memcpy(&code, returns_to, sizeof code);
  if (!is_undescribed_signal_return(code)) return;
  info = static_cast<siginfo_t*>(stack);
  context = reinterpret_cast<ucontext_t*>(info + 1);
}

inline const std::uintptr_t* stack_of(const std::uintptr_t* anchor) {
  return reinterpret_cast<const std::uintptr_t*>(anchor[2]);
}

// xpaclri, which does nothing on a processor without pointer authentication.
inline std::uintptr_t without_signature(std::uintptr_t address) {
  register std::uintptr_t link asm("x30") = address;
  asm("hint #7" : "+r"(link));
  return link;
}

// What is left of a signature depends only on the address and the stack pointer.
inline std::uintptr_t compared_bits(std::uintptr_t word) {
  return word & ((std::uintptr_t{1} << kAddressBits) - 1);
}

// cairn does not order events by it, since on many processors it counts too slowly.
inline std::uint64_t ordered_cycles() {
  std::uint64_t count = 0;
  asm volatile("dsb ishld; isb; mrs %0, cntvct_el0" : "=r"(count) : : "memory");
  return count;
}

inline void relax() { asm volatile("yield"); }

inline std::uint32_t swap_unlocked(std::uint32_t& word, std::uint32_t value) {
  const std::uint32_t before = word;
  word = value;
  return before;
}

[[gnu::always_inline]] inline void capture_registers(Registers& registers) {
  asm volatile(
      "stp x19, x20, [%0, #19*8]; stp x21, x22, [%0, #21*8]; stp x23, x24, [%0, #23*8]\n"
      "stp x25, x26, [%0, #25*8]; stp x27, x28, [%0, #27*8]; stp x29, x30, [%0, #29*8]\n"
      "mov x16, sp; adr x17, .; stp x16, x17, [%0, #31*8]"
      :
      : "r"(registers.data())
      : "x16", "x17", "memory");
}

// There is no instruction clock, so nothing has been counted.
template <int offset>
std::uint64_t clock_word() {
  return 0;
}

template <int offset>
void add_to_clock_word(std::uint64_t /*added*/) {}

}  // namespace cairn::guest::cpu
