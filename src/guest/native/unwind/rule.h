#pragma once

#include <cstdint>

#include "guest/arch/cpu.h"

namespace cairn::guest {

// How to get from a frame to its caller's, boiled down from the DWARF row of one address.
// The frame's base (DWARF's CFA) is the caller's stack pointer; the return address lies just
// below it, or with a link register, wherever the function saved that. Packed by hand, since GCC
// takes bit-fields through memory.
class Rule {
 public:
  enum Kind : std::uint32_t {
    outermost,
    from_sp,    // base = sp + distance
    from_fp,    // base = fp + distance
    realigned,  // base = *(fp - distance), and the caller's fp is at *fp
    signal,     // The kernel's signal frame.
    complex,    // Needs every register.
    unknown,    // There is no unwind information.
    cgo_call,   // Go has left a goroutine's stack; the goroutine is at sp + distance.
  };
  static constexpr unsigned kSavedBits = cpu::kHasLinkRegister ? 14 : 8;
  static constexpr std::uint32_t kMaxWords = (1 << (28 - kSavedBits)) - 1;
  static constexpr std::uint32_t kMaxSavedWords = (1 << (cpu::kHasLinkRegister ? 13 : 8)) - 1;

  constexpr Rule() = default;
  // `saved` is how many words below the base fp is saved, or 0. With a link register it is a
  // `saved_pair`.
  constexpr explicit Rule(Kind kind, std::uint32_t words = 0, std::uint32_t saved = 0)
      : bits_(kind | saved << 4 | words << (4 + kSavedBits)) {}
  // If fp is saved, it is just below the return address.
  static constexpr std::uint32_t saved_pair(std::uint32_t return_words, bool has_fp) {
    return return_words << 1 | (has_fp ? 1 : 0);
  }

  Kind kind() const { return static_cast<Kind>(bits_ & 7); }
  std::uintptr_t distance() const { return std::uintptr_t{bits_ >> (4 + kSavedBits)} * 8; }
  // These two are below the base. The second is 0 if fp is untouched.
  std::uintptr_t return_distance() const { return cpu::kHasLinkRegister ? saved() / 2 * 8 : 8; }
  std::uintptr_t saved_fp_distance() const {
    if (!cpu::kHasLinkRegister) return saved() * 8;
    return saved() % 2 == 0 ? 0 : return_distance() + 8;
  }

  // The frame is the allocator's or the recorder's.
  bool is_hidden() const { return (bits_ & 8) != 0; }
  void hide() { bits_ |= 8; }

 private:
  std::uintptr_t saved() const { return bits_ >> 4 & ((1 << kSavedBits) - 1); }

  std::uint32_t bits_ = outermost;
};

// What is known about one address in the code.
struct Place {
  std::uint32_t frame = 0;
  Rule rule;
};

}  // namespace cairn::guest
