#include "guest/clock/segment.h"

#include "guest/clock/thread.h"

namespace cairn::guest::clock {
namespace {

using InstructionKind = Instruction::Kind;

// The flags that the program may read after this instruction, before it writes them. It looks at
// no more than `budget` others, which bounds the recursion.
std::uint16_t flags_needed_after(Instruction instruction, const CodeRange& code, int& budget) {
  std::uint16_t needed = 0;
  for (std::uint16_t open = kStatusFlags; open != 0;) {
    std::uintptr_t next = instruction.end();
    if (instruction.kind == InstructionKind::jump || instruction.kind == InstructionKind::call) {
      next = instruction.target;
    } else if (instruction.kind == InstructionKind::branch) {
      instruction.kind = InstructionKind::jump;
      needed |= open & flags_needed_after(instruction, code, budget);
    } else if (instruction.kind != InstructionKind::plain) {
      return needed | open;
    }
    if (--budget < 0 || !code.contains(next)) return needed | open;
    instruction = decode(next, code.end);
    needed |= open & instruction.flags_read;
    open &= static_cast<std::uint16_t>(~(needed | instruction.flags_written));
  }
  return needed;
}

// A call of a slot of the procedure linkage table becomes a call through that slot's pointer.
void skip_linkage_table(Instruction& call, const CodeRange& code) {
  constexpr std::uintptr_t kLongestSlot = 11;
  if (!code.contains(call.target) || !code.contains(call.target + kLongestSlot)) return;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(call.target);
  const bool has_endbr = bytes[0] == 0xf3 && bytes[1] == 0x0f && bytes[2] == 0x1e;
  if (has_endbr) bytes += 4;
  if (*bytes == 0xf2) ++bytes;  // bnd
  if (bytes[0] != 0xff || bytes[1] != 0x25) return;
  call.kind = InstructionKind::indirect_call;
  call.is_relative = true;
  call.has_fs = false;
  call.target = decode(reinterpret_cast<std::uintptr_t>(bytes), code.end).target;
  call.weight = has_endbr ? 3 : 2;
}

}  // namespace

void Segment::read(std::uintptr_t pc, const CodeRange& code, bool is_entry) {
  const bool is_counted =
      !recorder_link->recorder.contains(pc) && !recorder_link->vdso.contains(pc);
  count_ = 0;
  weight_ = 0;
  do {
    Instruction& instruction = instructions_[count_];
    instruction = decode(pc, code.end);
    // It may go on in the next range.
    if (instruction.length == 0 && count_ != 0) break;
    if (instruction.kind == InstructionKind::call && code.is_stable) {
      skip_linkage_table(instruction, code);
    }
    if (!is_counted) instruction.weight = 0;
    weight_ += instruction.weight;
    pc = instruction.end();
    ++count_;
  } while (last().kind == InstructionKind::plain && count_ < instructions_.size());

  find_free_flags(kStatusFlags);
  const bool may_gain = is_entry ? !are_flags_free(0) : free_flags_ == 0 && weight_ != 0;
  if (may_gain && code.is_stable) {
    int budget = 16;
    find_free_flags(flags_needed_after(last(), code, budget));
  }
}

void Segment::find_free_flags(std::uint16_t needed_at_end) {
  free_flags_ = 0;
  unsigned needed = needed_at_end;
  for (std::size_t index = count_; index-- > 0;) {
    needed =
        (needed & ~unsigned{instructions_[index].flags_written}) | instructions_[index].flags_read;
    if (needed == 0) free_flags_ |= std::uint64_t{1} << index;
  }
}

}  // namespace cairn::guest::clock
