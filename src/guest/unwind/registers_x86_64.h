#pragma once

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace cairn::guest::cpu {

// DWARF's numbers.
inline constexpr std::uint8_t kFramePointer = 6;
inline constexpr std::uint8_t kStackPointer = 7;
inline constexpr std::uint8_t kReturnAddress = 16;
inline constexpr std::size_t kRegisterCount = 17;

using Registers = std::array<std::uintptr_t, kRegisterCount>;

// Those that calls preserve, and the address of an instruction at which they had these values.
[[gnu::always_inline]] inline void capture_registers(Registers& registers) {
  asm volatile(
      "mov %%rbx, 3*8(%0); mov %%rbp, 6*8(%0); mov %%rsp, 7*8(%0)\n"
      "mov %%r12, 12*8(%0); mov %%r13, 13*8(%0); mov %%r14, 14*8(%0); mov %%r15, 15*8(%0)\n"
      "lea 0(%%rip), %%rax; mov %%rax, 16*8(%0)"
      :
      : "r"(registers.data())
      : "rax", "memory");
}

// When a signal handler returns, the stack pointer points at a ucontext_t. In words from there:
inline constexpr std::size_t kSignalRegisters = offsetof(ucontext_t, uc_mcontext.gregs) / 8;
inline constexpr std::size_t kSignalFp = kSignalRegisters + REG_RBP;
inline constexpr std::size_t kSignalSp = kSignalRegisters + REG_RSP;
inline constexpr std::size_t kSignalPc = kSignalRegisters + REG_RIP;

}  // namespace cairn::guest::cpu
