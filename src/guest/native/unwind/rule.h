#pragma once

#include <cstdint>

namespace cairn::guest {

// How to get from a frame to its caller's, boiled down from the DWARF row of one address.
// The frame's base (DWARF's CFA) is the caller's stack pointer; the return address lies just
// below it. Packed by hand, since GCC takes bit-fields through memory.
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
  };
  static constexpr std::uint32_t kMaxWords = (1 << 20) - 1;
  static constexpr std::uint32_t kMaxSavedFpWords = (1 << 8) - 1;

  constexpr Rule() = default;
  constexpr explicit Rule(Kind kind, std::uint32_t words = 0, std::uint32_t saved_fp_words = 0)
      : bits_(kind | saved_fp_words << 4 | words << 12) {}

  Kind kind() const { return static_cast<Kind>(bits_ & 7); }
  std::uintptr_t distance() const { return std::uintptr_t{bits_ >> 12} * 8; }
  // Below the base; 0 if fp is untouched.
  std::uintptr_t saved_fp_distance() const { return std::uintptr_t{bits_ >> 4 & 0xff} * 8; }

  // The frame is the allocator's or the recorder's.
  bool is_hidden() const { return (bits_ & 8) != 0; }
  void hide() { bits_ |= 8; }

 private:
  std::uint32_t bits_ = outermost;
};

// What is known about one address in the code.
struct Place {
  std::uint32_t frame = 0;
  Rule rule;
};

}  // namespace cairn::guest
