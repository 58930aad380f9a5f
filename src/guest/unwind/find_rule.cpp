#include "guest/unwind/find_rule.h"

#include <array>

#include "guest/unwind/eh_frame.h"
#include "guest/unwind/registers_x86_64.h"

namespace cairn::guest {
namespace {

// Where a register's value in the caller is.
struct Saved {
  enum Kind : std::uint8_t { unchanged, undefined, near_base, at_fp, elsewhere };
  Kind kind = unchanged;
  std::int64_t offset = 0;
};

// The columns of DWARF's table that a Rule can express.
struct Row {
  enum Base : std::uint8_t { register_plus_offset, loaded_near_fp, expression };
  Base base = register_plus_offset;
  std::uint64_t base_register = 0;
  std::int64_t base_offset = 0;
  Saved fp;
  Saved sp;
  Saved return_address;
};

class RowFinder {
 public:
  RowFinder(const FrameDescription& description, std::uintptr_t address)
      : description_(description), address_(address), location_(description.start) {}

  // Null if the program has an instruction that is not understood.
  const Row* find() {
    if (!run(description_.common_program)) return nullptr;
    initial_ = row_;
    return run(description_.program) ? &row_ : nullptr;
  }

 private:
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
      case DW_CFA_nop: break;
      case DW_CFA_GNU_args_size: in.unsigned_leb(); break;
      case DW_CFA_set_loc: location_ = in.encoded(description_.address_encoding); break;
      case DW_CFA_advance_loc: advance(operand); break;
      case DW_CFA_advance_loc1: advance(in.byte()); break;
      case DW_CFA_advance_loc2: advance(in.fixed<std::uint16_t>()); break;
      case DW_CFA_advance_loc4: advance(in.fixed<std::uint32_t>()); break;
      case DW_CFA_offset: column(row_, operand) = {Saved::near_base, factored(in, false)}; break;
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
      row_.base = Row::register_plus_offset;
      row_.base_register = in.unsigned_leb();
    }
    switch (code) {
      case DW_CFA_def_cfa_register: return true;
      case DW_CFA_def_cfa:
      case DW_CFA_def_cfa_offset:
        row_.base_offset = static_cast<std::int64_t>(in.unsigned_leb());
        return true;
      case DW_CFA_def_cfa_sf:
      case DW_CFA_def_cfa_offset_sf: row_.base_offset = factored(in, true); return true;
      case DW_CFA_def_cfa_expression: {
        // GCC's realigned frames have "fp + offset, dereferenced".
        DwarfCursor expression = in.block();
        const bool is_loaded = read_fp_plus(expression, row_.base_offset) && !expression.done() &&
                               expression.byte() == DW_OP_deref && expression.done();
        row_.base = is_loaded ? Row::loaded_near_fp : Row::expression;
        return true;
      }
      default: return false;
    }
  }

  bool define_register(std::uint8_t code, DwarfCursor& in) {
    Saved& saved = column(row_, in.unsigned_leb());
    saved = {Saved::elsewhere};
    switch (code) {
      case DW_CFA_offset_extended: saved = {Saved::near_base, factored(in, false)}; return true;
      case DW_CFA_offset_extended_sf: saved = {Saved::near_base, factored(in, true)}; return true;
      case DW_CFA_undefined: saved = {Saved::undefined}; return true;
      case DW_CFA_same_value: saved = {Saved::unchanged}; return true;
      case DW_CFA_register:
      case DW_CFA_val_offset:
      case DW_CFA_val_offset_sf: in.unsigned_leb(); return true;
      case DW_CFA_val_expression: in.block(); return true;
      case DW_CFA_expression: {
        DwarfCursor expression = in.block();
        std::int64_t offset = 0;
        if (read_fp_plus(expression, offset) && offset == 0 && expression.done()) {
          saved = {Saved::at_fp};
        }
        return true;
      }
      default: return false;
    }
  }

  static bool read_fp_plus(DwarfCursor& expression, std::int64_t& offset) {
    if (expression.done() || expression.byte() != DW_OP_breg0 + cpu::kFramePointer) return false;
    offset = expression.signed_leb();
    return true;
  }

  Saved& column(Row& row, std::uint64_t number) {
    switch (number) {
      case cpu::kFramePointer: return row.fp;
      case cpu::kStackPointer: return row.sp;
      case cpu::kReturnAddress: return row.return_address;
      default: return ignored_;
    }
  }

  std::int64_t factored(DwarfCursor& in, bool is_signed) const {
    return (is_signed ? in.signed_leb() : static_cast<std::int64_t>(in.unsigned_leb())) *
           description_.data_factor;
  }
  void advance(std::uint64_t units) { location_ += units * description_.code_factor; }
  void restore(std::uint64_t number) { column(row_, number) = column(initial_, number); }

  const FrameDescription& description_;
  std::uintptr_t address_;
  std::uintptr_t location_;
  Row row_;
  Row initial_;
  Saved ignored_;
  std::array<Row, 4> remembered_;
  std::size_t remembered_count_ = 0;
};

// The number of words in so many bytes, if that is a whole number from 1 to `most`; else 0.
std::uint32_t words_in(std::int64_t bytes, std::uint32_t most) {
  return bytes > 0 && bytes % 8 == 0 && bytes / 8 <= most ? static_cast<std::uint32_t>(bytes / 8)
                                                          : 0;
}

Rule rule_for(const Row& row) {
  constexpr Rule kComplex{.kind = Rule::complex};
  if (row.return_address.kind == Saved::undefined) return {};
  if (row.return_address.kind != Saved::near_base || row.return_address.offset != -8 ||
      row.sp.kind != Saved::unchanged || row.base == Row::expression) {
    return kComplex;
  }

  Rule rule;
  if (row.base == Row::loaded_near_fp) {
    rule.kind = Rule::realigned;
    rule.words = words_in(-row.base_offset, Rule::kMaxWords);
    return row.fp.kind == Saved::at_fp && rule.words != 0 ? rule : kComplex;
  }
  if (row.base_register != cpu::kStackPointer && row.base_register != cpu::kFramePointer) {
    return kComplex;
  }
  rule.kind = row.base_register == cpu::kStackPointer ? Rule::from_sp : Rule::from_fp;
  rule.words = words_in(row.base_offset, Rule::kMaxWords);
  if (row.fp.kind == Saved::near_base) rule.saved_fp = words_in(-row.fp.offset, Rule::kMaxSavedFp);
  return rule.words != 0 && (row.fp.kind == Saved::unchanged || rule.saved_fp != 0) ? rule
                                                                                    : kComplex;
}

}  // namespace

Rule find_rule(std::uintptr_t address) {
  const std::optional<FrameDescription> description = find_frame_description(address);
  if (!description) return {};
  if (description->is_signal_frame) return {.kind = Rule::signal};
  RowFinder finder(*description, address);
  const Row* row = finder.find();
  return row != nullptr ? rule_for(*row) : Rule{.kind = Rule::complex};
}

}  // namespace cairn::guest
