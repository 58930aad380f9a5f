#pragma once

#include <cstdint>

namespace cairn {

// How a frame's names are written, and so which rules of analysis/languages apply to it. Profiles
// store these numbers.
enum class Language : std::uint8_t {
  native,  // Machine code, from C, C++, Rust or the like.
  java,
  python,
  count,
};

inline constexpr auto kLastLanguage = static_cast<Language>(static_cast<int>(Language::count) - 1);

}  // namespace cairn
