#pragma once

#include <cstdint>

// The shadow finds a block from its address. It is private to the process, but the launcher reads
// it through /proc to learn which mappings are the allocator's.
//
// A table of pointers leads to leaves, and a leaf has one or four planes of one 4-byte word for
// each 32 bytes of heap. A block's word holds 24 bits of site, 7 of size, and a 1. For a size of
// kLarge or more, the next word has 30 bits of it above two flags, and if the upper flag is set,
// the word after that has the rest above a 0.
namespace cairn::ledger::shadow {

inline constexpr std::uint64_t kLarge = 127;
inline constexpr unsigned kLeafBits = 26;  // A leaf covers 64 MiB.
inline constexpr unsigned kPlaneBits = kLeafBits - 5;
inline constexpr unsigned kLowSizeBits = 30;

struct Place {
  std::uint64_t leaves;  // The address of the table.
  std::uint64_t planes;
};

}  // namespace cairn::ledger::shadow
