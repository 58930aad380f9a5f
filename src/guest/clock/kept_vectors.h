#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace cairn::guest::clock {

// Keeps the program's vector registers for a scope that calls code from outside this library.
class KeptVectors {
 public:
  KeptVectors() {
    // xsave leaves most of the header as it finds it, and xrstor wants zeros there.
    std::fill_n(area_.begin() + 512 / 8, 8, 0);
    asm volatile("xsave64 %0" : "+m"(area_) : "a"(kSseToAvx512), "d"(0) : "memory");
  }
  KeptVectors(const KeptVectors&) = delete;
  KeptVectors& operator=(const KeptVectors&) = delete;
  ~KeptVectors() {
    asm volatile("xrstor64 %0" : : "m"(area_), "a"(kSseToAvx512), "d"(0) : "memory");
  }

 private:
  static constexpr std::uint32_t kSseToAvx512 = 0xe6;

  alignas(64) std::array<std::uint64_t, 2688 / 8> area_;
};

}  // namespace cairn::guest::clock
