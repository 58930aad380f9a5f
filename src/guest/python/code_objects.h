#pragma once

// From a frame of the interpreter to a frame of the ledger.

#include <array>
#include <cstdint>
#include <span>

#include "guest/python/interpreter.h"

namespace cairn::guest::python {

// A dead code object's memory is soon another's, so an instruction's address needs a tag. Code
// objects share these slots by their addresses. A slot's tag is at first its index, and after each
// death in it a number that no slot has had. It is stored xor the index.
inline constinit std::array<std::uint16_t, 1 << 14> code_tags{};
// While this stays the same, an instruction's address is as good as its key.
inline constinit std::uint64_t all_code_deaths = 0;

[[gnu::always_inline]] inline std::size_t tag_slot_of(std::uintptr_t code) {
  return (code >> 4) % code_tags.size();
}

// In the bits above an address.
[[gnu::always_inline]] inline std::uint64_t tag_of(std::uintptr_t code) {
  return (code_tags[tag_slot_of(code)] ^ tag_slot_of(code)) << 48;
}

void note_code_death(std::uintptr_t code);

// For a block of the object domain that is about to be freed.
[[gnu::always_inline]] inline void note_if_code_dies(std::uintptr_t block) {
  // Some allocators have blocks of 8 bytes, after which a page may end.
  if (field(block & ~std::uintptr_t{15}, kObjectType) == interpreter.api.code_type) [[unlikely]] {
    note_code_death(block);
  }
}

// Frames with the same key are at the same instruction of the same code.
[[gnu::always_inline]] inline std::uint64_t key_of_frame(std::uintptr_t frame) {
  return field(frame, kFrameInstruction) | tag_of(field(frame, interpreter.layout.frame_code));
}

// The code that a frame runs, and the instruction's offset in it. There is no code in a frame of
// the interpreter's own, or in one that has not begun; tracebacks leave those out too.
struct Position {
  std::uintptr_t code = 0;
  std::uint32_t offset = 0;
};
Position position_of(std::uintptr_t frame);

// Gives one thread's positions their frames in the ledger, by qualified name, file and line.
class FrameNamer {
 public:
  // These are 0 if recording has stopped.
  std::uint32_t frame_at(Position position);
  // It stands for all the frames of the import system.
  std::uint32_t import_frame();

 private:
  std::uint32_t line_at(Position position);

  // How far the line table of the latest code was decoded. A module's is long, and runs in order.
  struct LineCursor {
    std::uint64_t code_key = 0;
    std::uint32_t table_offset = 0;
    std::uint32_t code_offset = 0;
    std::int32_t line = 0;
  };
  LineCursor cursor_;
  // For names that are not ASCII. Longer ones are cut short.
  std::array<char, 1024> function_;
  std::array<char, 4096> file_;
};

}  // namespace cairn::guest::python
