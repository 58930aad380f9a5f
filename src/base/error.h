#pragma once

#include <fmt/core.h>

#include <cstring>
#include <stdexcept>
#include <utility>

namespace cairn {

// A failure that the user can act on. Its text names the cause, and is printed once, by main.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace cairn
