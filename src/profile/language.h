#pragma once

#include <cstdint>

namespace cairn {

// How a frame's names are written, and so which rules of analysis/languages apply to it. Profiles
// store these numbers.
enum class Language : std::uint8_t {
  native,  // Machine code, from C, C++, Rust or the like.
  java,
};

inline constexpr Language kLastLanguage = Language::java;

}  // namespace cairn
