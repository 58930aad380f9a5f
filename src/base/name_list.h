#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace cairn {

using NameList = std::initializer_list<std::string_view>;

inline bool is_any(std::string_view text, NameList names) {
  return std::find(names.begin(), names.end(), text) != names.end();
}

inline bool starts_with_any(std::string_view text, NameList prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return text.starts_with(prefix); });
}

inline bool contains_any(std::string_view text, NameList parts) {
  return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) {
    return text.find(part) != std::string_view::npos;
  });
}

}  // namespace cairn
