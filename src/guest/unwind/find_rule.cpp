#include "guest/unwind/find_rule.h"

#include "guest/unwind/row.h"

namespace cairn::guest {
namespace {

constexpr Rule kComplex{.kind = Rule::complex};

// The number of words in so many bytes, if that is a whole number from 1 to `most`; else 0.
std::uint32_t words_in(std::int64_t bytes, std::uint32_t most) {
  return bytes > 0 && bytes % 8 == 0 && bytes / 8 <= most ? static_cast<std::uint32_t>(bytes / 8)
                                                          : 0;
}

bool read_fp_plus(DwarfCursor& expression, std::int64_t& offset) {
  if (expression.done() || expression.byte() != DW_OP_breg0 + cpu::kFramePointer) return false;
  offset = expression.signed_leb();
  return true;
}

// GCC's realigned frames keep their base near the frame pointer, and the old one right at it.
Rule realigned_rule(const Row& row) {
  const Row::Column fp = row.registers[cpu::kFramePointer];
  if (fp.kind != Row::Column::at_expression) return kComplex;
  DwarfCursor base = row.expression(row.base);
  DwarfCursor saved_fp = row.expression(fp);
  std::int64_t base_offset = 0;
  std::int64_t fp_offset = 0;
  const bool fits = read_fp_plus(base, base_offset) && !base.done() && base.byte() == DW_OP_deref &&
                    base.done() && read_fp_plus(saved_fp, fp_offset) && saved_fp.done() &&
                    fp_offset == 0;
  const Rule rule{.kind = Rule::realigned, .words = words_in(-base_offset, Rule::kMaxWords)};
  return fits && rule.words != 0 ? rule : kComplex;
}

Rule offset_rule(const Row& row) {
  const Row::Column fp = row.registers[cpu::kFramePointer];
  const Rule rule{
      .kind = row.base.operand == cpu::kStackPointer ? Rule::from_sp : Rule::from_fp,
      .saved_fp = fp.kind == Row::Column::at_offset ? words_in(-fp.operand, Rule::kMaxSavedFp) : 0,
      .words = words_in(row.base_offset, Rule::kMaxWords)};
  const bool fits =
      (row.base.operand == cpu::kStackPointer || row.base.operand == cpu::kFramePointer) &&
      (fp.kind == Row::Column::unchanged || rule.saved_fp != 0);
  return fits && rule.words != 0 ? rule : kComplex;
}

}  // namespace

Rule find_rule(std::uintptr_t address) {
  Row row;
  if (!find_row(address, row)) return {};
  if (row.is_signal_frame) return {.kind = Rule::signal};
  const Row::Column return_address = row.registers[cpu::kReturnAddress];
  if (return_address.kind == Row::Column::undefined) return {};
  if (return_address.kind != Row::Column::at_offset || return_address.operand != -8 ||
      row.registers[cpu::kStackPointer].kind != Row::Column::unchanged) {
    return kComplex;
  }
  return row.base.kind == Row::Column::is_expression ? realigned_rule(row) : offset_rule(row);
}

}  // namespace cairn::guest
