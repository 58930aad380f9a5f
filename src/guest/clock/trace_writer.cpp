#include <algorithm>
#include <span>

#include "guest/clock/trace_writer.h"

// The pieces that keep to one path. Those that go through a table are in lookups.cpp.
namespace cairn::guest::clock {
namespace {

constinit std::uint32_t additions_written = 0;

}  // namespace

TraceWriter::TraceWriter(Arena& arena, Entries& entries, std::uintptr_t pc, Entries::Row* rows)
    : arena_(arena), entries_(entries), out_(arena.begin_trace(pc)), rows_(rows) {}

void TraceWriter::finish() {
  const std::span<const Exit> exits = arena_.end_trace(out_.next());
  for (const Entries::Row& row : std::span(rows_, row_count_)) entries_.add(row);
  for (const Exit& exit : exits) {
    if (exit.branch == 0) continue;
    if (const Entries::Row* row = entries_.find(exit.pc, exit.entry())) {
      arena_.link(exit, row->translation);
    }
  }
}

void TraceWriter::add_entry(std::uintptr_t pc, Entry entry, int counted_inside) {
  rows_[row_count_++] = {pc, here(), 0, entry, static_cast<std::int8_t>(counted_inside)};
}

StateMap TraceWriter::state_map(unsigned saved, unsigned words, Register scratch) const {
  return {static_cast<std::int8_t>(owed_), static_cast<std::uint8_t>(saved),
          static_cast<std::uint8_t>(words), scratch};
}

void TraceWriter::mark(std::uintptr_t pc, unsigned saved, unsigned words, Register scratch) {
  arena_.add_mark(out_.next(), pc, state_map(saved, words, scratch));
}

std::uint32_t TraceWriter::next_stripe() { return CLOCK_STRIPES + additions_written++ % 8 * 8; }

void TraceWriter::add_to_count(int instructions) {
  if (instructions != 0) out_.add(next_stripe(), instructions);
  owed_ -= instructions;
}

void TraceWriter::count(std::uintptr_t pc, int instructions, bool are_flags_free) {
  if (instructions == 0) return;
  mark(pc);
  if (are_flags_free) return add_to_count(instructions);
  const std::uint32_t stripe = next_stripe();
  out_.store(kRcx, CLOCK_SAVED_RCX);
  out_.load(kRcx, stripe);
  mark(pc, StateMap::kRcx);
  out_.put(0x48, 0x8d, 0x49, instructions);  // lea instructions(%rcx), %rcx
  out_.store(kRcx, stripe);
  owed_ -= instructions;
  mark(pc, StateMap::kRcx);
  out_.load(kRcx, CLOCK_SAVED_RCX);
}

void TraceWriter::check_stack_pointer(std::uintptr_t pc) {
  const std::uintptr_t exit = address_of(&arena_.add_exit(Exit::stack_moved, pc, state_map()));
  mark(pc);
  out_.compare(kRsp, CLOCK_STACK_LOW);
  out_.put_relative(exit, 0x0f, 0x82);  // jb
  out_.compare(kRsp, CLOCK_STACK_HIGH);
  out_.put_relative(exit, 0x0f, 0x87);  // ja
}

// It reads aligned words, since the program may have set the alignment-check flag.
void TraceWriter::check_code(std::uintptr_t pc, std::uintptr_t end, int instructions) {
  constexpr unsigned kSaved = kBoth | StateMap::kFlags;
  const std::uintptr_t exit =
      address_of(&arena_.add_exit(Exit::changed_code, pc, state_map(kSaved)));
  mark(pc);
  out_.store(kRcx, CLOCK_SAVED_RCX);
  out_.store(kRax, CLOCK_SAVED_SCRATCH);
  mark(pc, kBoth);
  out_.save_flags();
  mark(pc, kSaved);
  for (std::uintptr_t word = pc & ~7UL; word < end; word += 8) {
    const std::uint64_t mask = (UINT64_MAX << (std::max(pc, word) - word) * 8) &
                               (UINT64_MAX >> (word + 8 - std::min(end, word + 8)) * 8);
    out_.load_rcx_from(word);
    if (mask != UINT64_MAX) {
      out_.put_relative(address_of(&arena_.add_constant(mask)), 0x48, 0x23, 0x0d);  // and
    }
    const std::uint64_t now = *reinterpret_cast<const std::uint64_t*>(word) & mask;
    out_.put_relative(address_of(&arena_.add_constant(now)), 0x48, 0x3b, 0x0d);  // cmp
    out_.put_relative(exit, 0x0f, 0x85);                                         // jne
  }
  add_to_count(instructions);
  mark(pc, kSaved);
  out_.restore_flags();
  mark(pc, kBoth);
  out_.load(kRax, CLOCK_SAVED_SCRATCH);
  out_.load(kRcx, CLOCK_SAVED_RCX);
}

void TraceWriter::copy(const Instruction& instruction) {
  mark(instruction.address);
  if (instruction.is_relative && !is_in_reach(here(), instruction.target)) {
    return copy_with_far_operand(instruction);
  }
  std::uint8_t* const copy = out_.copy(instruction.bytes(), instruction.length);
  if (instruction.is_relative) {
    Assembler(copy + instruction.modrm_offset + 1)
        .put_word(static_cast<std::uint32_t>(instruction.target - here()));
  }
  owed_ += instruction.weight;
}

// The address goes through a register that the instruction does not use. None with a ModRM operand
// in memory uses these three without naming them.
void TraceWriter::copy_with_far_operand(const Instruction& instruction) {
  const unsigned named = instruction.bytes()[instruction.modrm_offset] >> 3 & 7;
  Register base = kRbp;
  while (base == named || base == instruction.extra_register ||
         base == 7 - instruction.extra_register) {
    base = static_cast<Register>(base + 1);
  }
  out_.store(base, CLOCK_SAVED_SCRATCH);
  mark(instruction.address, StateMap::kScratch, 0, base);
  out_.load_constant(base, instruction.target);
  std::uint8_t* const copy = out_.copy(instruction.bytes(), instruction.length);
  Assembler(copy + instruction.modrm_offset).put(0x80 | named << 3 | base, 0, 0, 0, 0);
  if (instruction.base_extension_offset != 0) {
    // Longer prefixes than REX keep the bit inverted.
    std::uint8_t& prefix = copy[instruction.base_extension_offset - 1];
    prefix = instruction.rex != 0 ? prefix & 0xfe : prefix | 0x20;
  }
  owed_ += instruction.weight;
  mark(instruction.end(), StateMap::kScratch, 0, base);
  out_.load(base, CLOCK_SAVED_SCRATCH);
}

void TraceWriter::branch(const Instruction& instruction) {
  mark(instruction.address);
  owed_ += instruction.weight;
  switch (instruction.kind) {
    case Instruction::Kind::branch:
      return put_link(Exit::jump, instruction.target, {}, 0x0f, 0x80 | (instruction.opcode & 0xf));
    case Instruction::Kind::loop: {
      if (instruction.has_short_address) out_.put(0x67);
      out_.put(instruction.opcode, 2);
      mark(instruction.end());
      out_.put(0xeb, 0);  // jmp, past the branch that is taken
      std::uint8_t* const taken = out_.next();
      jump(instruction.target, instruction.target);
      taken[-1] = static_cast<std::uint8_t>(out_.next() - taken);
      return;
    }
    // A transaction may always abort, and would at the first exit.
    case Instruction::Kind::transaction: out_.put(0xb8, 0, 0, 0, 0); [[fallthrough]];
    default: put_link(Exit::jump, instruction.target, {}, 0xe9);
  }
}

void TraceWriter::jump(std::uintptr_t from, std::uintptr_t to) {
  mark(from);
  put_link(Exit::jump, to, {}, 0xe9);
}

void TraceWriter::jump_to_translation(std::uintptr_t pc, std::uintptr_t translation) {
  mark(pc);
  out_.put_relative(translation, 0xe9);
}

// Traces are aligned, so it can be aimed.
void TraceWriter::put_switch(std::uintptr_t pc) {
  mark(pc);
  out_.put_relative(here() + 5, 0xe9);
}

void TraceWriter::throw_switch(std::uintptr_t trace, std::uintptr_t translation) {
  aim(reinterpret_cast<std::uint8_t*>(trace + 1), translation);
}

void TraceWriter::jump_from_recorder(std::uintptr_t callee) {
  mark(~callee);
  if (is_uncounted_callee(callee)) {
    out_.put(0x49, 0xbb);  // mov $callee, %r11
    out_.put_word(std::exchange(callee, recorder_link->uncounted_call.begin));
  }
  put_link(Exit::jump, callee, {}, 0xe9);
}

void TraceWriter::leave(Exit::Kind kind, std::uintptr_t pc) {
  mark(pc);
  out_.put_relative(address_of(&arena_.add_exit(kind, pc, state_map())), 0xe9);
}

}  // namespace cairn::guest::clock
