#pragma once

#include <array>
#include <cstdint>

#include "guest/arch/cpu.h"
#include "guest/native/unwind/eh_frame.h"

namespace cairn::guest {

// One row of DWARF's call frame table: how to recover the caller's registers at one address.
struct Row {
  struct Column {
    enum Kind : std::uint8_t {
      unchanged,
      undefined,
      at_offset,      // Saved at the frame's base (DWARF's CFA) plus `operand`.
      is_offset,      // Equal to that address.
      in_register,    // Equal to register `operand`.
      at_expression,  // Saved where the expression says.
      is_expression,
    };
    Kind kind = unchanged;
    std::int32_t operand = 0;
  };

  DwarfCursor expression(Column column) const {
    return DwarfCursor{expressions + column.operand}.block();
  }

  // Either in_register, and then plus `base_offset`; or is_expression.
  Column base;
  std::int64_t base_offset = 0;
  std::array<Column, cpu::kRegisterCount> registers;
  const std::uint8_t* expressions = nullptr;  // What their operands count from.
  std::uint8_t return_column = cpu::kReturnAddress;
  bool is_signal_frame = false;
};

// Whether the address is in a PLT that has no unwind information.
bool is_in_linkers_stub(std::uintptr_t address);
// Runs a function's call frame program up to an address. False if it is not understood.
bool run_to_row(const FrameDescription& description, std::uintptr_t address, Row& row);
// The same, for the function that .eh_frame has at that address, if any.
bool find_row(std::uintptr_t address, Row& row);

}  // namespace cairn::guest
