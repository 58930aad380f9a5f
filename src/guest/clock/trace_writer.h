#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "guest/clock/arena.h"
#include "guest/clock/assembler.h"
#include "guest/clock/decoder.h"
#include "guest/clock/entries.h"

namespace cairn::guest::clock {

// Writes the pieces of one trace. Each instruction that it writes is covered by a mark, so that a
// signal can be delivered at any of them, with the program's own state and an exact count.
//
// The program's stack holds only the program's return addresses. A call pushes one, and then makes
// a real call whose callee drops the second; a return pushes what its table says, and makes a real
// return. So the processor predicts returns as it would natively.
class TraceWriter {
 public:
  // `rows` is room for the trace's entries, until it is finished.
  TraceWriter(Arena& arena, Entries& entries, std::uintptr_t pc, Entries::Row* rows);
  // Makes the trace's entries known, and links its exits.
  void finish();

  std::uintptr_t here() const { return out_.here(); }
  void add_entry(std::uintptr_t pc, Entry entry, int counted_inside = 0);

  // What comes before the body, for each way of arriving.
  void enter(std::uintptr_t pc, Entry entry, bool are_flags_free);

  void count(std::uintptr_t pc, int instructions, bool are_flags_free);
  // The flags must be free.
  void check_stack_pointer(std::uintptr_t pc);
  // Leaves unless the code from `pc` to `end` is as it is now, and else counts.
  void check_code(std::uintptr_t pc, std::uintptr_t end, int instructions);

  void copy(const Instruction& instruction);
  void branch(const Instruction& instruction);
  // These count `uncounted` instructions on their way. A call must be followed by its `enter`.
  void call(const Instruction& instruction, int uncounted);
  void jump_indirectly(const Instruction& instruction, int uncounted);
  void return_from_call(const Instruction& instruction, int uncounted);

  void jump(std::uintptr_t from, std::uintptr_t to);
  void jump_to_translation(std::uintptr_t pc, std::uintptr_t translation);
  // Begins a trace with a jump to what follows it, until it is thrown.
  void put_switch(std::uintptr_t pc);
  static void throw_switch(std::uintptr_t trace, std::uintptr_t translation);
  void jump_from_recorder(std::uintptr_t callee);
  void leave(Exit::Kind kind, std::uintptr_t pc);

 private:
  static constexpr std::uint8_t kBoth = StateMap::kRcx | StateMap::kScratch;

  void mark(std::uintptr_t pc, unsigned saved = 0, unsigned words = 0, Register scratch = kRax);
  StateMap state_map(unsigned saved = 0, unsigned words = 0, Register scratch = kRax) const;
  template <class... Bytes>
  void put_link(Exit::Kind kind, std::uintptr_t to, StateMap after, Bytes... opcode) {
    arena_.attach(arena_.add_exit(kind, to, after), out_.put_aimable(opcode...));
  }

  std::uint32_t next_stripe();
  void add_to_count(int instructions);
  void copy_with_far_operand(const Instruction& instruction);
  void load_target(const Instruction& instruction);
  void begin_lookup(const Instruction& instruction, int uncounted);
  void enter_from_table(std::uintptr_t pc, Entry entry, bool are_flags_free);
  void enter_from_return(std::uintptr_t pc, bool are_flags_free);

  Arena& arena_;
  Entries& entries_;
  Assembler out_;
  Entries::Row* rows_;
  std::size_t row_count_ = 0;
  int owed_ = 0;
};

}  // namespace cairn::guest::clock
