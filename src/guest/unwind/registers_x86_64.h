#pragma once

#include <ucontext.h>

#include <cstddef>
#include <cstdint>

namespace cairn::guest::cpu {

// DWARF's numbers.
inline constexpr std::uint64_t kFramePointer = 6;
inline constexpr std::uint64_t kStackPointer = 7;
inline constexpr std::uint64_t kReturnAddress = 16;

// When a signal handler returns, the stack pointer points at a ucontext_t. In words from there:
inline constexpr std::size_t kSignalRegisters = offsetof(ucontext_t, uc_mcontext.gregs) / 8;
inline constexpr std::size_t kSignalFp = kSignalRegisters + REG_RBP;
inline constexpr std::size_t kSignalSp = kSignalRegisters + REG_RSP;
inline constexpr std::size_t kSignalPc = kSignalRegisters + REG_RIP;

}  // namespace cairn::guest::cpu
