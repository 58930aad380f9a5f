#include "guest/native/unwind/full_unwinder.h"

namespace cairn::guest {
namespace {

// The operations that call frame information uses in practice. False for any other.
bool combine(std::uint8_t operation, std::uintptr_t& left, std::uintptr_t right) {
  switch (operation) {
    case DW_OP_plus: left += right; return true;
    case DW_OP_minus: left -= right; return true;
    case DW_OP_mul: left *= right; return true;
    case DW_OP_and: left &= right; return true;
    case DW_OP_shl: left <<= right % 64; return true;
    case DW_OP_ge:
      left = static_cast<std::intptr_t>(left) >= static_cast<std::intptr_t>(right) ? 1 : 0;
      return true;
    default: return false;
  }
}

}  // namespace

[[gnu::noinline]] bool FullUnwinder::step() {
  Row row;
  if (!find_row(address(), row)) return false;
  const std::uintptr_t base =
      row.base.kind == Row::Column::is_expression
          ? evaluate(row.expression(row.base), 0)
          : value_of(row.base.operand) + static_cast<std::uintptr_t>(row.base_offset);
  cpu::Registers caller{};
  for (std::size_t number = 0; number < caller.size(); ++number) {
    caller[number] = recover(row, number, base);
  }
  if (row.registers[cpu::kStackPointer].kind == Row::Column::unchanged) {
    caller[cpu::kStackPointer] = base;
  }
  // A function that calls nothing need not save its link register, but only a signal or a stub of
  // the recorder's can come between it and the next frame.
  const bool is_known = row.registers[row.return_column].kind != Row::Column::unchanged ||
                        (cpu::kHasLinkRegister && has_every_register_);
  caller[cpu::kProgramCounter] = cpu::without_signature(caller[row.return_column]);
  registers_ = caller;
  is_interrupted_ = row.is_signal_frame;
  has_every_register_ = row.return_column == cpu::kProgramCounter;
  return is_known && registers_[cpu::kProgramCounter] > cpu::kSmallestPage;
}

std::uintptr_t FullUnwinder::recover(const Row& row, std::size_t number, std::uintptr_t base) {
  const Row::Column column = row.registers[number];
  const std::uintptr_t near_base = base + static_cast<std::uintptr_t>(std::int64_t{column.operand});
  switch (column.kind) {
    case Row::Column::unchanged: return registers_[number];
    case Row::Column::at_offset: return load(near_base);
    case Row::Column::is_offset: return near_base;
    case Row::Column::in_register: return value_of(column.operand);
    case Row::Column::at_expression: return load(evaluate(row.expression(column), base));
    case Row::Column::is_expression: return evaluate(row.expression(column), base);
    default: return 0;
  }
}

std::uintptr_t FullUnwinder::evaluate(DwarfCursor expression, std::uintptr_t base) {
  std::array<std::uintptr_t, 8> stack{base};
  std::size_t top = 0;
  while (!expression.done()) {
    const std::uint8_t operation = expression.byte();
    if (top + 1 == stack.size()) return 0;
    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
      stack[++top] = operation - DW_OP_lit0;
    } else if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
      stack[++top] =
          value_of(operation - DW_OP_breg0) + static_cast<std::uintptr_t>(expression.signed_leb());
    } else if (operation == DW_OP_const1s || operation == DW_OP_const4s) {
      stack[++top] = static_cast<std::uintptr_t>(
          operation == DW_OP_const1s ? std::int64_t{expression.fixed<std::int8_t>()}
                                     : std::int64_t{expression.fixed<std::int32_t>()});
    } else if (operation == DW_OP_plus_uconst) {
      stack[top] += expression.unsigned_leb();
    } else if (operation == DW_OP_deref) {
      stack[top] = load(stack[top]);
    } else if (top > 0 &&
               (operation == DW_OP_drop || combine(operation, stack[top - 1], stack[top]))) {
      --top;
    } else {
      return 0;
    }
  }
  return stack[top];
}

std::uintptr_t FullUnwinder::value_of(std::int64_t number) const {
  const auto index = static_cast<std::size_t>(number);
  return index < registers_.size() ? registers_[index] : 0;
}

std::uintptr_t FullUnwinder::load(std::uintptr_t address) {
  std::uintptr_t value = 0;
  return address % 8 == 0 && pages_.read(address, value) ? value : 0;
}

}  // namespace cairn::guest
