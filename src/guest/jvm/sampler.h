#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>

#include "guest/jvm/hashing.h"

namespace cairn::jvm {

// With one sample in about I bytes, an object of S bytes is picked with probability 1 - exp(-S /
// I).
inline double chance_of_sample(std::uint64_t bytes, std::uint32_t interval_bytes) {
  return -std::expm1(-static_cast<double>(bytes) / interval_bytes);
}

// What to ask the JVM for. Before JDK 25 it miscounts the bytes around the ends of allocation
// buffers, which skews samples by a tenth at 512 KiB, but not at an interval well within a buffer.
inline std::uint32_t interval_for_jvm(std::uint32_t wanted_bytes, int jdk_version) {
  constexpr std::uint32_t kLongestSoundInterval = 32 << 10;
  return jdk_version < 25 ? std::min(wanted_bytes, kLongestSoundInterval) : wanted_bytes;
}

// Drops some of the JVM's samples, so that each object has its chance at the wanted interval. It
// serves one thread at a time.
class Sampler {
 public:
  Sampler(std::uint32_t wanted_bytes, int jdk_version)
      : wanted_bytes_(wanted_bytes), given_bytes_(interval_for_jvm(wanted_bytes, jdk_version)) {}

  bool keeps(std::uint64_t bytes) {
    if (wanted_bytes_ == given_bytes_) return true;
    const double dice = std::ldexp(static_cast<double>(mix(mix(seed_, ++throws_), seed_)), -64);
    return dice * chance_of_sample(bytes, given_bytes_) < chance_of_sample(bytes, wanted_bytes_);
  }

 private:
  std::uint32_t wanted_bytes_;
  std::uint32_t given_bytes_;
  std::uint64_t seed_ = std::chrono::steady_clock::now().time_since_epoch().count();
  std::uint64_t throws_ = 0;
};

}  // namespace cairn::jvm
