#pragma once

#include <cstdint>
#include "profile/ids.h"

namespace cairn {

// Requested bytes, in so many blocks.
struct Amount {
  std::uint64_t bytes = 0;
  std::uint64_t blocks = 0;

  Amount& operator+=(const Amount& other) {
    bytes += other.bytes;
    blocks += other.blocks;
    return *this;
  }
  Amount& operator-=(const Amount& other) {
    bytes -= other.bytes;
    blocks -= other.blocks;
    return *this;
  }
  bool operator==(const Amount&) const = default;
};

struct Holding {
  SiteId site{};
  Amount live;

  bool operator==(const Holding&) const = default;
};

}  // namespace cairn
