#pragma once

#include <cstdint>

#include "guest/native/unwind/readable_pages.h"
#include "guest/native/unwind/row.h"

namespace cairn::guest {

// Unwinds with every register and caches nothing, for the rare stack with a frame that no Rule
// describes. libgcc's unwinder would do, if it did not crash on wrong unwind information.
class FullUnwinder {
 public:
  // Starts in the frame that constructs it.
  [[gnu::always_inline]] explicit FullUnwinder(ReadablePages& pages) : pages_(pages) {
    cpu::capture_registers(registers_);
  }

  // Moves to the caller's frame, if there is one.
  bool step();

  const cpu::Registers& registers() const { return registers_; }
  std::uintptr_t sp() const { return registers_[cpu::kStackPointer]; }
  // Within the call; or the interrupted instruction itself, which has not run yet.
  std::uintptr_t address() const {
    return registers_[cpu::kProgramCounter] - (is_interrupted_ ? 0 : 1);
  }

 private:
  std::uintptr_t recover(const Row& row, std::size_t number, std::uintptr_t base);
  std::uintptr_t evaluate(DwarfCursor expression, std::uintptr_t base);
  std::uintptr_t value_of(std::int64_t number) const;
  std::uintptr_t load(std::uintptr_t address);

  ReadablePages& pages_;
  cpu::Registers registers_{};  // 0 stands for unknown, which is no address of anything.
  bool is_interrupted_ = true;
  bool has_every_register_ = false;
};

}  // namespace cairn::guest
