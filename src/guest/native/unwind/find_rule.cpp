#include "guest/native/unwind/find_rule.h"

#include "guest/base/system.h"

namespace cairn::guest {
namespace {

constexpr Rule kComplex(Rule::complex);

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
  const std::uint32_t words = words_in(-base_offset, Rule::kMaxWords);
  return fits && words != 0 ? Rule(Rule::realigned, words) : kComplex;
}

Rule offset_rule(const Row& row) {
  const Row::Column fp = row.registers[cpu::kFramePointer];
  const std::uint32_t words = words_in(row.base_offset, Rule::kMaxWords);
  std::uint32_t saved =
      fp.kind == Row::Column::at_offset ? words_in(-fp.operand, Rule::kMaxSavedWords) : 0;
  if (words == 0 || (fp.kind != Row::Column::unchanged && saved == 0)) return kComplex;
  if (cpu::kHasLinkRegister) {
    const std::uint32_t link =
        words_in(-row.registers[cpu::kReturnAddress].operand, Rule::kMaxSavedWords);
    if (link == 0 || (saved != 0 && saved != link + 1)) return kComplex;
    saved = Rule::saved_pair(link, saved != 0);
  }
  if (row.base.operand == cpu::kStackPointer) return Rule(Rule::from_sp, words, saved);
  return row.base.operand == cpu::kFramePointer ? Rule(Rule::from_fp, words, saved) : kComplex;
}

}  // namespace

Rule find_rule(std::uintptr_t address) {
  Row row;
  return find_row(address, row) ? rule_of(row) : Rule(Rule::unknown);
}

Rule rule_if_cgo_call(std::uintptr_t address) {
  std::array<char, 24> code{};
  if (!is_readable(address + 1) || !is_readable(address + 1 + code.size() - 8))
    return Rule(Rule::unknown);
  __builtin_memcpy(code.data(), reinterpret_cast<const void*>(address + 1), code.size());
  const std::optional<std::uint32_t> word = cpu::goroutine_word({code.data(), code.size()});
  return word ? Rule(Rule::cgo_call, *word) : Rule(Rule::unknown);
}

Rule rule_of(const Row& row) {
  if (row.is_signal_frame) return Rule(Rule::signal);
  const Row::Column return_address = row.registers[row.return_column];
  if (return_address.kind == Row::Column::undefined) return Rule();
  if (return_address.kind != Row::Column::at_offset || row.return_column != cpu::kReturnAddress ||
      (cpu::kHasLinkRegister ? row.base.kind == Row::Column::is_expression
                             : return_address.operand != -8) ||
      row.registers[cpu::kStackPointer].kind != Row::Column::unchanged) {
    return kComplex;
  }
  return row.base.kind == Row::Column::is_expression ? realigned_rule(row) : offset_rule(row);
}

}  // namespace cairn::guest
