#pragma once

#include <cstdint>

namespace cairn::guest {

// How to get from a frame to its caller's, boiled down from the DWARF row of one address.
// The frame's base (DWARF's CFA) is the caller's stack pointer; the return address lies just
// below it.
struct Rule {
  enum Kind : std::uint32_t {
    outermost,  // Or without unwind information.
    from_sp,    // base = sp + words
    from_fp,    // base = fp + words
    realigned,  // base = *(fp - words), and the caller's fp is at *fp
    signal,     // The kernel's signal frame.
    complex,    // Needs every register.
  };
  static constexpr std::uint32_t kMaxWords = (1 << 20) - 1;
  static constexpr std::uint32_t kMaxSavedFp = (1 << 8) - 1;

  Kind kind : 3 = outermost;
  std::uint32_t hidden : 1 = 0;    // The frame is the allocator's or the recorder's.
  std::uint32_t saved_fp : 8 = 0;  // Words below the base; 0 if fp is untouched.
  std::uint32_t words : 20 = 0;
};

// What is known about one address in the code.
struct Place {
  std::uint32_t frame;
  Rule rule;
};

}  // namespace cairn::guest
