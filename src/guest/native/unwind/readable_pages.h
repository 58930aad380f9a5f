#pragma once

#include <array>
#include <cstdint>

#include "guest/base/system.h"

namespace cairn::guest {

// Unwind information can be wrong: in hand-written code, and in GCC's own for the last
// instructions of a realigned frame. So no page is read on trust.
class ReadablePages {
 public:
  void forget() { pages_.fill(~std::uintptr_t{0}); }

  // The address is a multiple of 8.
  [[gnu::always_inline]] bool read(std::uintptr_t address, std::uintptr_t& value) {
    const std::uintptr_t page = address / cpu::kSmallestPage;
    std::uintptr_t& known = pages_[page % pages_.size()];
    if (known != page) [[unlikely]] {
      if (!is_readable(address)) return false;
      known = page;
    }
    value = *reinterpret_cast<const std::uintptr_t*>(address);
    return true;
  }

 private:
  std::array<std::uintptr_t, 64> pages_{};
};

}  // namespace cairn::guest
