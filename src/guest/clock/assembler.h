#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "guest/base/system.h"

namespace cairn::guest::clock {

enum Register : std::uint8_t { kRax, kRcx, kRdx, kRbx, kRsp, kRbp, kRsi, kRdi };

// Whether a distance of 32 bits, from anywhere in an instruction at `from`, can reach `to`.
constexpr bool is_in_reach(std::uintptr_t from, std::uintptr_t to) {
  constexpr std::uintptr_t kReach = 0x7fffff00;
  return to - from + kReach < 2 * kReach;
}

// Points a branch elsewhere, with one store, while other threads may be running it.
inline void aim(std::uint8_t* distance, std::uintptr_t target) {
  asm volatile("mov %1, (%0)"
               :
               : "r"(distance), "r"(static_cast<std::uint32_t>(target - address_of(distance + 4)))
               : "memory");
}

// Writes the few instructions that translations are made of.
class Assembler {
 public:
  explicit Assembler(std::uint8_t* at) : next_(at) {}

  std::uint8_t* next() const { return next_; }
  std::uintptr_t here() const { return address_of(next_); }

  template <class... Bytes>
  void put(Bytes... bytes) {
    ((*next_++ = static_cast<std::uint8_t>(bytes)), ...);
  }
  template <class Word>
  void put_word(Word word) {
    std::memcpy(next_, &word, sizeof word);
    next_ += sizeof word;
  }
  std::uint8_t* copy(const std::uint8_t* bytes, std::size_t count) {
    std::uint8_t* const start = next_;
    // Stepping, since a call of memcpy costs more than a short instruction does.
    for (const volatile std::uint8_t* from = bytes; count-- > 0;) *next_++ = *from++;
    return start;
  }
  // An instruction that ends in its distance to `target`.
  template <class... Bytes>
  void put_relative(std::uintptr_t target, Bytes... opcode) {
    put(opcode...);
    put_word(static_cast<std::uint32_t>(target - (here() + 4)));
  }
  // Likewise, with the distance inside one cache line, so that it can be aimed. Returns its place.
  template <class... Bytes>
  std::uint8_t* put_aimable(Bytes... opcode) {
    const std::size_t padding = -(here() + sizeof...(opcode)) % 64;
    if (padding == 1) put(0x90);
    if (padding == 2) put(0x66, 0x90);
    if (padding == 3) put(0x0f, 0x1f, 0x00);
    put_relative(0, opcode...);
    return next_ - 4;
  }

  void store(Register from, std::uint32_t field) { on_field(0x89, from, field); }
  void load(Register to, std::uint32_t field) { on_field(0x8b, to, field); }
  void compare(Register with, std::uint32_t field) { on_field(0x3b, with, field); }
  void add(std::uint32_t field, int amount) {
    on_field(0x83, kRax, field);
    put(amount);
  }
  void load_constant(Register to, std::uint64_t value) {
    put(0x48, 0xb8 + to);
    put_word(value);
  }
  // mov address, %rcx
  void load_rcx_from(std::uintptr_t address) {
    if (is_in_reach(here(), address)) return put_relative(address, 0x48, 0x8b, 0x0d);
    load_constant(kRcx, address);
    put(0x48, 0x8b, 0x09);
  }
  void push(Register from) { put(0x50 + from); }
  void pop(Register to) { put(0x58 + to); }
  void drop_word() { put(0x48, 0x8d, 0x64, 0x24, 8); }  // lea 8(%rsp), %rsp
  void save_flags() { put(0x9f, 0x0f, 0x90, 0xc0); }    // lahf; seto %al
  void restore_flags() { put(0x04, 0x7f, 0x9e); }       // add $0x7f, %al; sahf

 private:
  // A field of the Thread.
  void on_field(std::uint8_t opcode, Register operand, std::uint32_t field) {
    put(0x65, 0x48, opcode, 0x04 | operand << 3, 0x25);
    put_word(field);
  }

  std::uint8_t* next_;
};

}  // namespace cairn::guest::clock
