#include "guest/clock/trace_writer.h"

// Calls, returns and indirect jumps, and the entries at which they arrive. On the way, %rcx is
// free and the flags are in %ax. A return keeps the two registers below the stack pointer, where
// nothing can be alive; the others keep them behind %gs.
namespace cairn::guest::clock {

void TraceWriter::enter(std::uintptr_t pc, Entry entry, bool are_flags_free) {
  if (entry == Entry::ret) return enter_from_return(pc, are_flags_free);
  if (entry < Entry::ret) enter_from_table(pc, entry, are_flags_free);
  if (entry != Entry::call && entry != Entry::indirect_call) return;
  if (entries_.find(pc, Entry::call) == nullptr) add_entry(pc, Entry::call);
  mark(pc, 0, 1);
  out_.drop_word();
}

void TraceWriter::enter_from_table(std::uintptr_t pc, Entry entry, bool are_flags_free) {
  const StateMap arriving = Arena::arriving(entry);
  add_entry(pc, entry);
  mark(pc, arriving.saved, arriving.words);
  out_.load_constant(kRcx, pc);
  out_.compare(kRcx, CLOCK_TARGET);
  out_.put_relative(address_of(&arena_.miss(entry)), 0x0f, 0x85);  // jne
  if (!are_flags_free) out_.restore_flags();
  mark(pc, kBoth, arriving.words);
  out_.load(kRax, CLOCK_SAVED_SCRATCH);
  out_.load(kRcx, CLOCK_SAVED_RCX);
}

void TraceWriter::enter_from_return(std::uintptr_t pc, bool are_flags_free) {
  constexpr unsigned kPushed = StateMap::kOnStack | StateMap::kPc;
  add_entry(pc, Entry::ret);
  mark(pc, kPushed | kBoth | StateMap::kFlags, 3);
  out_.load_constant(kRcx, pc);
  out_.put(0x48, 0x3b, 0x4c, 0x24, 16);                                 // cmp 16(%rsp), %rcx
  out_.put_relative(address_of(&arena_.miss(Entry::ret)), 0x0f, 0x85);  // jne
  if (!are_flags_free) out_.restore_flags();
  out_.pop(kRax);
  mark(pc, kPushed | StateMap::kRcx, 2);
  out_.pop(kRcx);
  mark(pc, 0, 1);
  out_.drop_word();
}

void TraceWriter::load_target(const Instruction& instruction) {
  if (instruction.kind == Instruction::Kind::ret) return out_.put(0x48, 0x8b, 0x0c, 0x24);
  if (instruction.is_relative) return out_.load_rcx_from(instruction.target);
  // The same operand, in a mov to %rcx.
  const std::uint8_t* const modrm = instruction.bytes() + instruction.modrm_offset;
  if (instruction.has_fs) out_.put(0x64);
  if (instruction.has_short_address) out_.put(0x67);
  out_.put(0x48 | (instruction.rex & 3), 0x8b, (*modrm & 0xc7) | kRcx << 3);
  out_.copy(modrm + 1, instruction.length - instruction.modrm_offset - 1U);
}

void TraceWriter::begin_lookup(const Instruction& instruction, int uncounted) {
  const std::uintptr_t pc = instruction.address;
  mark(pc);
  out_.store(kRcx, CLOCK_SAVED_RCX);
  out_.store(kRax, CLOCK_SAVED_SCRATCH);
  mark(pc, kBoth);
  load_target(instruction);
  // A return that releases stack comes here too, but calls nothing.
  if (recorder_link->recorder.contains(pc) && !recorder_link->uncounted_call.contains(pc) &&
      instruction.kind != Instruction::Kind::ret) {
    out_.put(0x48, 0xf7, 0xd1);  // not %rcx
  }
  out_.store(kRcx, CLOCK_TARGET);
  out_.save_flags();
  mark(pc, kBoth | StateMap::kFlags);
  add_to_count(uncounted);
  mark(pc, kBoth | StateMap::kFlags);
}

void TraceWriter::call(const Instruction& instruction, int uncounted) {
  const std::uintptr_t pc = instruction.address;
  const bool is_direct = instruction.kind == Instruction::Kind::call;
  is_direct ? mark(pc) : begin_lookup(instruction, uncounted);
  // The return address is the constant that the entry after the call begins with.
  out_.put_relative(0, 0xff, 0x35);  // push constant(%rip)
  std::uint8_t* const to_constant = out_.next() - 4;
  mark(pc, is_direct ? 0 : kBoth | StateMap::kFlags, 1);
  if (is_direct) {
    put_link(Exit::call, instruction.target, {.words = 1}, 0xe8);
  } else {
    out_.put(0x81, 0xe1);  // and $mask, %ecx
    out_.put_word(Entries::slot_bits(Entry::indirect_call));
    out_.put(0xff, 0x91);  // call *table(%rcx)
    out_.put_word(entries_.table(Entry::indirect_call));
  }
  aim(to_constant, here() + 2);
  owed_ += instruction.weight;
}

void TraceWriter::jump_indirectly(const Instruction& instruction, int uncounted) {
  begin_lookup(instruction, uncounted);
  owed_ += instruction.weight;
  if (instruction.kind == Instruction::Kind::ret) {
    out_.put(0x48, 0x8d, 0xa4, 0x24);  // lea released(%rsp), %rsp
    out_.put_word(static_cast<std::uint32_t>(8 + instruction.target));
    mark(instruction.address, Arena::arriving(Entry::indirect_jump).saved);
  }
  out_.put(0x0f, 0xb7, 0xc9, 0xff, 0x24, 0xcd);  // movzwl %cx, %ecx; jmp *table(,%rcx,8)
  out_.put_word(entries_.table(Entry::indirect_jump));
}

void TraceWriter::return_from_call(const Instruction& instruction, int uncounted) {
  if (instruction.target != 0) return jump_indirectly(instruction, uncounted);
  constexpr unsigned kPushed = StateMap::kOnStack | StateMap::kPc | kBoth;
  const std::uintptr_t pc = instruction.address;
  mark(pc);
  out_.push(kRcx);
  // For a signal, the return is now over. Until then, unwind information may look for the registers
  // that were popped, in the words that are written over here.
  owed_ += instruction.weight;
  mark(pc, StateMap::kOnStack | StateMap::kPc, 2);
  out_.push(kRax);
  mark(pc, kPushed, 3);
  out_.save_flags();
  mark(pc, kPushed | StateMap::kFlags, 3);
  add_to_count(uncounted);
  mark(pc, kPushed | StateMap::kFlags, 3);
  out_.put(0x8b, 0x4c, 0x24, 16, 0x81, 0xe1);  // mov 16(%rsp), %ecx; and $bits, %ecx
  out_.put_word(Entries::slot_bits(Entry::ret));
  out_.put(0xff, 0xb4, 0x09);  // push table(%rcx,%rcx)
  out_.put_word(entries_.table(Entry::ret));
  mark(pc, kPushed | StateMap::kFlags, 4);
  out_.put(0xc3);
}

}  // namespace cairn::guest::clock
