#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "guest/clock/code_ranges.h"
#include "guest/clock/decoder.h"

namespace cairn::guest::clock {

// Instructions that run one after another, up to the first that may go elsewhere. One addition
// counts them all.
class Segment {
 public:
  // With `is_entry`, it looks further ahead to learn whether the flags are needed at the segment's
  // start.
  void read(std::uintptr_t pc, const CodeRange& code, bool is_entry);

  std::span<const Instruction> instructions() const { return {instructions_.data(), count_}; }
  const Instruction& last() const { return instructions_[count_ - 1]; }
  int weight() const { return weight_; }

  // Whether the flags can be overwritten just before an instruction.
  bool are_flags_free(std::size_t index) const { return (free_flags_ >> index & 1) != 0; }

 private:
  void find_free_flags(std::uint16_t needed_at_end);

  std::array<Instruction, 48> instructions_{};
  std::size_t count_ = 0;
  int weight_ = 0;
  std::uint64_t free_flags_ = 0;
};

}  // namespace cairn::guest::clock
