#pragma once

#include <cstdint>

#include "guest/native/unwind/checks.h"

namespace cairn::guest {

// `cairn run --check-stacks`: compares each recorded stack with another unwinder's.
class StackCheck {
 public:
  // Loads that unwinder, and so must not be called on the path of an allocation.
  void start();
  bool is_on() const { return backtrace_ != nullptr; }
  void check(std::uint32_t site, Anchor anchor) const;

 private:
  int (*backtrace_)(void** addresses, int most) = nullptr;
};

}  // namespace cairn::guest
