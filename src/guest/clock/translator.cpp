#include "guest/clock/translator.h"

#include "guest/clock/segment.h"
#include "guest/clock/trace_writer.h"

namespace cairn::guest::clock {
namespace {

// A trace follows the path on which no branch is taken, and on which calls return.
constexpr std::size_t kLongestTrace = 96;
// Once it meets code that has a translation, it goes on only so far, to save a jump in short loops.
constexpr std::size_t kMostRepeated = 24;

constinit Segment segment;
constinit std::array<Entries::Row, 3 * kLongestTrace + 8> new_entries{};

class Translator {
 public:
  Translator(Arena& arena, Entries& entries, const CodeRange& code, std::uintptr_t pc)
      : entries_(entries), code_(code), writer_(arena, entries, pc, new_entries.data()) {}
  Translator(const Translator&) = delete;
  Translator& operator=(const Translator&) = delete;
  ~Translator() { writer_.finish(); }

  TraceWriter& writer() { return writer_; }

  void translate_stable(std::uintptr_t pc, Entry entry) {
    std::size_t room = kLongestTrace;
    for (;;) {
      segment.read(pc, code_, entry <= Entry::ret);
      writer_.enter(pc, entry, segment.are_flags_free(0));
      owes_stack_check_ |= entry != Entry::body;
      const Entries::Row* const known = entries_.find(pc, Entry::body);
      if (known != nullptr) room = std::min(room, kMostRepeated);
      // What cannot be decoded here may straddle two ranges.
      const bool is_first = std::exchange(is_first_, false);
      if (!is_first && (segment.instructions().size() > room || segment.last().length == 0)) {
        return writer_.jump(pc, pc);
      }
      if (known == nullptr) writer_.add_entry(pc, Entry::body);
      room -= std::min(room, segment.instructions().size());
      if (!write_segment(segment.weight())) return;
      pc = segment.last().end();
      entry = is_call(segment.last()) ? Entry::ret : Entry::body;
    }
  }

  // One segment at a time, since anything that it calls may change what follows.
  void translate_unstable(std::uintptr_t pc) {
    segment.read(pc, code_, false);
    writer_.check_code(pc, std::max(segment.last().end(), pc + 1), segment.weight());
    owes_stack_check_ = true;
    if (!write_segment(0)) return;
    const std::uintptr_t next = segment.last().end();
    if (is_call(segment.last())) writer_.enter(next, Entry::ret, false);
    writer_.jump(next, next);
  }

 private:
  using Kind = Instruction::Kind;

  static bool is_call(const Instruction& instruction) {
    return instruction.kind == Kind::call || instruction.kind == Kind::indirect_call;
  }

  // False if nothing can follow it.
  bool write_segment(int uncounted) {
    std::size_t index = 0;
    for (const Instruction& instruction : segment.instructions()) {
      if (segment.are_flags_free(index++)) {
        if (std::exchange(owes_stack_check_, false) && is_stack_measured_at(instruction.address)) {
          writer_.check_stack_pointer(instruction.address);
        }
        writer_.count(instruction.address, std::exchange(uncounted, 0), true);
      }
      if (&instruction == &segment.last()) break;
      writer_.copy(instruction);
      owes_stack_check_ |= instruction.may_set_stack_pointer;
    }
    return write_last(segment.last(), uncounted);
  }

  static bool is_stack_measured_at(std::uintptr_t pc) {
    return recorder_link->on_stack_move != nullptr && !recorder_link->recorder.contains(pc) &&
           !recorder_link->vdso.contains(pc);
  }

  bool write_last(const Instruction& last, int uncounted) {
    switch (last.kind) {
      case Kind::call:
      case Kind::indirect_call: return write_call(last, uncounted);
      case Kind::indirect_jump: writer_.jump_indirectly(last, uncounted); return false;
      case Kind::ret: writer_.return_from_call(last, uncounted); return false;
      case Kind::system_call: writer_.leave(Exit::system_call, last.end() - 2); return false;
      case Kind::uses_gs: writer_.leave(Exit::uses_gs, last.address); return false;
      case Kind::unknown: writer_.leave(Exit::unknown_instruction, last.address); return false;
      default: break;
    }
    writer_.count(last.address, uncounted, false);
    if (last.kind != Kind::plain && last.kind != Kind::trap) {
      writer_.branch(last);
      return last.kind == Kind::branch || last.kind == Kind::loop;
    }
    writer_.copy(last);
    if (last.kind == Kind::trap) writer_.jump(last.end(), last.end());
    return last.kind == Kind::plain;
  }

  bool write_call(const Instruction& call, int uncounted) {
    const Entries::Row* site =
        code_.is_stable ? entries_.find(call.address, Entry::call_site) : nullptr;
    if (site != nullptr && is_in_reach(writer_.here(), site->translation)) {
      writer_.count(call.address, uncounted - site->counted_inside, false);
      writer_.jump_to_translation(call.address, site->translation);
      return false;
    }
    // An indirect call saves the flags anyway.
    if (call.kind == Kind::call) writer_.count(call.address, std::exchange(uncounted, 0), false);
    if (code_.is_stable) writer_.add_entry(call.address, Entry::call_site, uncounted);
    writer_.call(call, uncounted);
    return true;
  }

  Entries& entries_;
  const CodeRange& code_;
  TraceWriter writer_;
  bool is_first_ = true;
  bool owes_stack_check_ = false;
};

}  // namespace

void translate(Arena& arena, Entries& entries, const CodeRange& code, std::uintptr_t pc,
               Entry entry) {
  Translator translator(arena, entries, code, pc);
  TraceWriter& writer = translator.writer();
  if (is_from_recorder(pc)) {
    writer.enter(pc, entry, is_uncounted_callee(~pc));
    writer.jump_from_recorder(~pc);
  } else if (code.is_stable) {
    translator.translate_stable(pc, entry);
  } else if (entry != Entry::body) {
    writer.enter(pc, entry, false);
    writer.jump(pc, pc);
  } else {
    writer.add_entry(pc, entry);
    writer.put_switch(pc);
    translator.translate_unstable(pc);
  }
}

void translate_again(Arena& arena, Entries& entries, CodeRange code, std::uintptr_t pc,
                     std::uintptr_t body) {
  code.is_stable = false;
  std::uintptr_t version = 0;
  {
    Translator translator(arena, entries, code, pc);
    version = translator.writer().here();
    translator.translate_unstable(pc);
  }
  TraceWriter::throw_switch(body, version);
}

}  // namespace cairn::guest::clock
