#pragma once

// Tries a system call on a copy of a seccomp filter, which might kill the program for making it.

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <array>
#include <bit>
#include <cstdint>
#include <span>

namespace cairn::ledger {

// False if the operation is unknown, or divides by 0.
inline bool apply_bpf_operation(unsigned operation, std::uint32_t& left, std::uint32_t right) {
  switch (operation) {
    case BPF_ADD: left += right; return true;
    case BPF_SUB: left -= right; return true;
    case BPF_MUL: left *= right; return true;
    case BPF_DIV: left = right == 0 ? 0 : left / right; return right != 0;
    case BPF_OR: left |= right; return true;
    case BPF_AND: left &= right; return true;
    case BPF_XOR: left ^= right; return true;
    case BPF_LSH: left <<= right % 32; return true;
    case BPF_RSH: left >>= right % 32; return true;
    case BPF_NEG: left = -left; return true;
    default: return false;
  }
}

inline std::uint32_t bpf_jump_distance(const sock_filter& jump, std::uint32_t left,
                                       std::uint32_t right) {
  switch (BPF_OP(jump.code)) {
    case BPF_JA: return jump.k;
    case BPF_JEQ: return left == right ? jump.jt : jump.jf;
    case BPF_JGT: return left > right ? jump.jt : jump.jf;
    case BPF_JGE: return left >= right ? jump.jt : jump.jf;
    default: return (left & right) != 0 ? jump.jt : jump.jf;
  }
}

// What a seccomp filter returns for a system call. A malformed filter kills.
inline std::uint32_t run_seccomp_filter(std::span<const sock_filter> filter,
                                        const seccomp_data& call) {
  const auto words = std::bit_cast<std::array<std::uint32_t, sizeof call / 4>>(call);
  std::array<std::uint32_t, BPF_MEMWORDS> scratch{};
  std::uint32_t accumulator = 0;
  std::uint32_t index = 0;
  for (std::size_t next = 0; next < filter.size();) {
    const sock_filter step = filter[next++];
    const std::uint32_t operand = BPF_SRC(step.code) == BPF_X ? index : step.k;
    std::uint32_t& slot = scratch[step.k % scratch.size()];
    switch (BPF_CLASS(step.code)) {
      case BPF_LD:
      case BPF_LDX: {
        std::uint32_t value = step.k;
        if (BPF_MODE(step.code) == BPF_ABS) value = words[step.k / 4 % words.size()];
        if (BPF_MODE(step.code) == BPF_LEN) value = sizeof call;
        if (BPF_MODE(step.code) == BPF_MEM) value = slot;
        (BPF_CLASS(step.code) == BPF_LD ? accumulator : index) = value;
        break;
      }
      case BPF_ST: slot = accumulator; break;
      case BPF_STX: slot = index; break;
      case BPF_ALU:
        if (!apply_bpf_operation(BPF_OP(step.code), accumulator, operand)) return SECCOMP_RET_KILL;
        break;
      case BPF_JMP: next += bpf_jump_distance(step, accumulator, operand); break;
      case BPF_RET: return BPF_RVAL(step.code) == BPF_A ? accumulator : step.k;
      default:
        if (BPF_MISCOP(step.code) == BPF_TAX) {
          index = accumulator;
        } else {
          accumulator = index;
        }
    }
  }
  return SECCOMP_RET_KILL;
}

inline bool is_allowed_by(std::span<const sock_filter> filter, const seccomp_data& call) {
  const std::uint32_t action = run_seccomp_filter(filter, call) & SECCOMP_RET_ACTION_FULL;
  return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

}  // namespace cairn::ledger
