#pragma once

#include <cstdint>
#include <string_view>

namespace cairn {

// How a frame's names are written, and so which rules of analysis/languages apply to it. Profiles
// store these numbers.
enum class Language : std::uint8_t {
  native,  // Machine code, from C, C++, Rust or the like.
  java,
  python,
  count,
};

// For files that do not store a frame's language.
inline bool is_python_source(std::string_view function, std::string_view file) {
  return file.ends_with(".py") || file.starts_with("<frozen ") || file == "<string>" ||
         function.starts_with("<module>") || function == "<import>" ||
         function.find(".<locals>.") != function.npos;
}

inline constexpr auto kLastLanguage = static_cast<Language>(static_cast<int>(Language::count) - 1);

}  // namespace cairn
