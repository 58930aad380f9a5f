#pragma once

#include <cstdint>

namespace cairn::jvm {

// Every bit of the result depends on every bit of both.
inline std::uint64_t mix(std::uint64_t first, std::uint64_t second) {
  const __uint128_t product =
      static_cast<__uint128_t>(first ^ 0x9e3779b97f4a7c15) * (second ^ 0xd1b54a32d192ed03);
  return static_cast<std::uint64_t>(product ^ product >> 64);
}

struct WordPair {
  std::uint64_t first;
  std::uint64_t second;

  bool operator==(const WordPair&) const = default;
};

struct WordPairHash {
  std::size_t operator()(const WordPair& pair) const { return mix(pair.first, pair.second); }
};

}  // namespace cairn::jvm
