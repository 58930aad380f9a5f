#include "guest/native/unwind/row.h"

#include <cstring>
#include <utility>

#include "guest/base/system.h"

namespace cairn::guest {
namespace {

class RowFinder {
 public:
  RowFinder(const FrameDescription& description, std::uintptr_t address, Row& row)
      : description_(description), address_(address), location_(description.start), row_(row) {}

  bool find() {
    row_ = {.expressions = description_.program.at,
            .return_column = static_cast<std::uint8_t>(description_.return_column),
            .is_signal_frame = description_.is_signal_frame};
    if (description_.return_column >= cpu::kRegisterCount || !run(description_.common_program))
      return false;
    initial_ = row_;
    return run(description_.program);
  }

 private:
  using Column = Row::Column;

  bool run(DwarfCursor program) {
    while (!program.done() && location_ <= address_) {
      if (!step(program)) return false;
    }
    return true;
  }

  bool step(DwarfCursor& in) {
    const std::uint8_t code = in.byte();
    const std::uint8_t operand = code & 0x3f;
    switch (code < 0x40 ? code : code & 0xc0) {
      // The second tells that the return address is signed. It is always stripped.
      case DW_CFA_nop:
      case DW_CFA_AARCH64_negate_ra_state: break;
      case DW_CFA_GNU_args_size: in.unsigned_leb(); break;
      case DW_CFA_set_loc: location_ = in.encoded(description_.address_encoding); break;
      case DW_CFA_advance_loc: advance(operand); break;
      case DW_CFA_advance_loc1: advance(in.byte()); break;
      case DW_CFA_advance_loc2: advance(in.fixed<std::uint16_t>()); break;
      case DW_CFA_advance_loc4: advance(in.fixed<std::uint32_t>()); break;
      case DW_CFA_offset: column(row_, operand) = {Column::at_offset, factored(in, false)}; break;
      case DW_CFA_restore: restore(operand); break;
      case DW_CFA_restore_extended: restore(in.unsigned_leb()); break;
      case DW_CFA_remember_state:
        if (remembered_count_ == remembered_.size()) return false;
        remembered_[remembered_count_++] = row_;
        break;
      case DW_CFA_restore_state:
        if (remembered_count_ == 0) return false;
        row_ = remembered_[--remembered_count_];
        break;
      default: return define_base(code, in) || define_register(code, in);
    }
    return true;
  }

  bool define_base(std::uint8_t code, DwarfCursor& in) {
    if (code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_sf || code == DW_CFA_def_cfa_register) {
      row_.base = {Column::in_register, static_cast<std::int32_t>(in.unsigned_leb())};
    }
    switch (code) {
      case DW_CFA_def_cfa_register: break;
      case DW_CFA_def_cfa:
      case DW_CFA_def_cfa_offset:
        row_.base_offset = static_cast<std::int64_t>(in.unsigned_leb());
        break;
      case DW_CFA_def_cfa_sf:
      case DW_CFA_def_cfa_offset_sf: row_.base_offset = factored(in, true); break;
      case DW_CFA_def_cfa_expression: row_.base = {Column::is_expression, expression(in)}; break;
      default: return false;
    }
    return true;
  }

  bool define_register(std::uint8_t code, DwarfCursor& in) {
    Column& defined = column(row_, in.unsigned_leb());
    switch (code) {
      case DW_CFA_offset_extended: defined = {Column::at_offset, factored(in, false)}; break;
      case DW_CFA_offset_extended_sf: defined = {Column::at_offset, factored(in, true)}; break;
      case DW_CFA_val_offset: defined = {Column::is_offset, factored(in, false)}; break;
      case DW_CFA_val_offset_sf: defined = {Column::is_offset, factored(in, true)}; break;
      case DW_CFA_undefined: defined = {Column::undefined}; break;
      case DW_CFA_same_value: defined = {Column::unchanged}; break;
      case DW_CFA_register:
        defined = {Column::in_register, static_cast<std::int32_t>(in.unsigned_leb())};
        break;
      case DW_CFA_expression: defined = {Column::at_expression, expression(in)}; break;
      case DW_CFA_val_expression: defined = {Column::is_expression, expression(in)}; break;
      default: return false;
    }
    return true;
  }

  Column& column(Row& row, std::uint64_t number) {
    return number < row.registers.size() ? row.registers[number] : ignored_;
  }
  std::int32_t expression(DwarfCursor& in) const {
    const auto place = static_cast<std::int32_t>(in.at - row_.expressions);
    in.block();
    return place;
  }
  std::int32_t factored(DwarfCursor& in, bool is_signed) const {
    const auto units = is_signed ? in.signed_leb() : static_cast<std::int64_t>(in.unsigned_leb());
    return static_cast<std::int32_t>(units * description_.data_factor);
  }
  void advance(std::uint64_t units) { location_ += units * description_.code_factor; }
  void restore(std::uint64_t number) { column(row_, number) = column(initial_, number); }

  const FrameDescription& description_;
  std::uintptr_t address_;
  std::uintptr_t location_;
  Row& row_;
  Row initial_;
  Column ignored_;
  std::array<Row, 3> remembered_;
  std::size_t remembered_count_ = 0;
};

// Every register is in the frame that the kernel made, in DWARF's order.
bool describe_signal_return(std::uintptr_t address, Row& row) {
  std::uint64_t code = 0;
  if (!cpu::kHasLinkRegister || address % 4 != 0 || !is_readable(address)) return false;
  std::memcpy(&code, reinterpret_cast<const void*>(address), sizeof code);
  if (!cpu::is_undescribed_signal_return(code)) return false;
  row = {.base = {Row::Column::in_register, cpu::kStackPointer},
         .return_column = cpu::kProgramCounter,
         .is_signal_frame = true};
  auto offset = static_cast<std::int32_t>((cpu::kSignalPc - cpu::kProgramCounter) * 8);
  for (Row::Column& column : row.registers) {
    column = {Row::Column::at_offset, std::exchange(offset, offset + 8)};
  }
  return true;
}

}  // namespace

// Only a signal finds a thread there, so the address is that of an instruction.
bool is_in_linkers_stub(std::uintptr_t address) {
  if (!cpu::kHasLinkRegister || address % 4 != 0) return false;
  for (std::uintptr_t start = address - 12; start <= address; start += 4) {
    std::array<std::uint32_t, 4> code{};
    if (!is_readable(start) || !is_readable(start + 8)) continue;
    std::memcpy(code.data(), reinterpret_cast<const void*>(start), sizeof code);
    if (cpu::is_undescribed_stub(code)) return true;
  }
  return false;
}

bool run_to_row(const FrameDescription& description, std::uintptr_t address, Row& row) {
  return RowFinder(description, address, row).find();
}

[[gnu::noinline]] bool find_row(std::uintptr_t address, Row& row) {
  const std::optional<FrameDescription> description = find_frame_description(address);
  if ((!description || description->is_signal_frame) && describe_signal_return(address + 1, row)) {
    return true;
  }
  if (!description && is_in_linkers_stub(address)) {
    row = {.base = {Row::Column::in_register, cpu::kStackPointer}};
    return true;
  }
  return description && run_to_row(*description, address, row);
}

}  // namespace cairn::guest
