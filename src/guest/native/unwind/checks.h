#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "guest/base/system.h"

namespace cairn::guest {

// Points into a hook's frame, at the caller's frame pointer. The return address is the next word,
// and cpu::stack_of gives the caller's stack pointer.
using Anchor = const std::uintptr_t*;

// A check says that a word of the stack has a value: 16 bits of distance from the anchor, in words,
// under 48 bits of value. An entry whose value has cpu::kImpossibleBit set is an instruction
// instead. Instructions are encoded so that they always fail as checks, so the loop over checks
// needs only one branch.
namespace check {

inline constexpr std::uint64_t kDistanceMask = 0xffff;
inline constexpr unsigned kValueShift = 16;
// Word 1 has always just passed a real check, so it cannot equal a value with that bit set.
inline constexpr std::uint64_t kInstructionBit = std::uint64_t{1} << cpu::kImpossibleBit
                                                                  << kValueShift;
inline constexpr std::uint64_t kInstruction = kInstructionBit | 1;
// The next entry is a new anchor, for a word that is too far from the old one.
inline constexpr std::uint64_t kMoveAnchor = kInstruction;

// The path ends here. Sites count from 1.
constexpr std::uint64_t answer(std::uint32_t site) {
  return kInstruction | std::uint64_t{site} << (kValueShift + 1);
}
constexpr std::uint32_t site_in(std::uint64_t answer) {
  return static_cast<std::uint32_t>(answer >> (kValueShift + 1));
}
constexpr bool is_instruction(std::uint64_t entry) { return (entry & kInstructionBit) != 0; }

}  // namespace check

// Lists every word of the stack that decided a walk, in the order in which it was read.
class CheckList {
 public:
  // A frame reads at most three words, and each may move the anchor.
  static constexpr std::size_t kEntriesPerFrame = 9;

  CheckList(std::uint64_t* storage, Anchor anchor)
      : first_(storage), next_(storage), anchor_(address_of(anchor)) {}

  void add(std::uintptr_t address, std::uintptr_t value) {
    if (address - anchor_ > check::kDistanceMask * 8) [[unlikely]] {
      anchor_ = address - 8;
      *next_++ = check::kMoveAnchor;
      *next_++ = anchor_;
    }
    *next_++ = value << check::kValueShift | (address - anchor_) / 8;
    all_values_ |= cpu::compared_bits(value);
  }

  // The walk depended on something that cannot be listed.
  void spoil() { all_values_ = ~std::uintptr_t{0}; }
  bool is_whole() const {
    return all_values_ >> cpu::kAddressBits == 0 && (all_values_ >> cpu::kImpossibleBit & 1) == 0;
  }
  std::span<const std::uint64_t> entries() const { return {first_, next_}; }

 private:
  std::uint64_t* first_;
  std::uint64_t* next_;
  std::uintptr_t anchor_;
  std::uintptr_t all_values_ = 0;
};

// For a walk that will not be remembered.
struct NoChecks {
  void add(std::uintptr_t /*address*/, std::uintptr_t /*value*/) {}
  void spoil() {}
};

}  // namespace cairn::guest
