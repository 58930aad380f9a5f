#pragma once

#include <cstddef>
#include <cstdint>

namespace cairn {

// The readers refuse anything past these. docs/reading-profiles.md states them.
inline constexpr std::size_t kLongestLineBytes = std::size_t{4} << 20;
inline constexpr std::size_t kDeepestTree = 4096;
// Summed over distinct stacks: a deep tree with a leaf on every level squares its own size.
inline constexpr std::uint64_t kMostStackFrames = 30'000'000;

// A size above this is taken for damage. Three such sizes still add up in 64 bits.
inline constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 62;

}  // namespace cairn
