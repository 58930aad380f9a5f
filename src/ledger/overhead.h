#pragma once

#include <bit>
#include <cstdint>

#include "ledger/header.h"

namespace cairn::ledger {

// An estimate of what a block costs beyond the bytes requested.
constexpr std::uint64_t overhead_bytes(std::uint64_t size, Allocator allocator) {
  if (allocator == Allocator::glibc) [[likely]] {
    // A chunk has an 8-byte size field, and is a multiple of 16 bytes and at least 32.
    const std::uint64_t chunk = (size + 8 + 15) & ~std::uint64_t{15};
    return (chunk < 32 ? 32 : chunk) - size;
  }
  if (allocator == Allocator::pages) return 0;
  // jemalloc, tcmalloc and mimalloc have about four size classes to each doubling.
  if (size <= 8) return 8 - size;
  const std::uint64_t step = size <= 64 ? 16 : size > 65536 ? 4096 : std::bit_floor(size - 1) / 4;
  return -size & (step - 1);
}

}  // namespace cairn::ledger
