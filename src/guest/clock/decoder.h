#pragma once

#include <cstdint>

namespace cairn::guest::clock {

// Carry, parity, adjust, zero, sign and overflow: what an addition changes.
inline constexpr std::uint16_t kStatusFlags = 0x8d5;

// What the translator needs to know of an instruction.
struct Instruction {
  enum class Kind : std::uint8_t {
    plain,
    trap,    // Plain, but what follows may be no code.
    branch,  // On the flags.
    loop,    // On %rcx, with no long form.
    jump,
    transaction,  // xbegin.
    call,
    indirect_jump,
    indirect_call,
    ret,
    system_call,
    uses_gs,
    unknown,
  };
  std::uintptr_t address;
  // Of a direct branch, or of an operand relative to %rip. For ret, the bytes that it releases.
  std::uintptr_t target;
  std::uint16_t flags_read;
  std::uint16_t flags_written;  // Whatever its operands hold.
  Kind kind;
  std::uint8_t length;
  std::uint8_t weight;  // The instructions that it counts as.
  std::uint8_t opcode;
  std::uint8_t modrm_offset;
  std::uint8_t rex;
  std::uint8_t base_extension_offset;  // Of the byte with the B bit, plus 1; or 0.
  std::uint8_t extra_register;         // The low bits of VEX's vvvv, or their complement.
  bool is_relative;                    // It has an operand relative to %rip.
  bool has_fs;
  bool has_short_address;
  bool may_set_stack_pointer;

  const std::uint8_t* bytes() const { return reinterpret_cast<const std::uint8_t*>(address); }
  std::uintptr_t end() const { return address + length; }
};

void start_decoder();

// Reads nothing from `limit` on. What it cannot decode is `unknown`, and has no length.
Instruction decode(std::uintptr_t address, std::uintptr_t limit);

}  // namespace cairn::guest::clock
