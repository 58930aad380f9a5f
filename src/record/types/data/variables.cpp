#include "record/types/data/variables.h"

#include <dwarf.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "record/symbols/dwarf_entries.h"

namespace cairn::types {
namespace {

// Each instruction that is followed looks at all of these, so a generated function with more would
// cost the square of its size.
constexpr std::size_t kMostFixedVariables = 256;
constexpr std::size_t kMostEntries = 20'000;

using Expression = std::span<const Dwarf_Op>;

std::optional<Whereabouts> place_of(const Dwarf_Op& operation, Dwarf_Attribute* attribute) {
  const unsigned atom = operation.atom;
  if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31) {
    return Whereabouts{Whereabouts::Base::in_register, atom - DW_OP_reg0};
  }
  if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
    return Whereabouts{Whereabouts::Base::in_register, atom - DW_OP_breg0, operation.number};
  }
  if (atom == DW_OP_bregx && operation.number <= 31) {
    return Whereabouts{Whereabouts::Base::in_register, operation.number, operation.number2};
  }
  if (atom == DW_OP_fbreg) return Whereabouts{Whereabouts::Base::frame, 0, operation.number};
  if (atom == DW_OP_addr) return Whereabouts{Whereabouts::Base::zero, 0, operation.number};
  Dwarf_Attribute indexed;
  Dwarf_Addr address = 0;
  if ((atom == DW_OP_addrx || atom == DW_OP_GNU_addr_index) && attribute != nullptr &&
      dwarf_getlocation_attr(attribute, &operation, &indexed) == 0 &&
      dwarf_formaddr(&indexed, &address) == 0) {
    return Whereabouts{Whereabouts::Base::zero, 0, address};
  }
  return std::nullopt;
}

// Anything that takes computing is left out.
void add_pieces(Variable variable, Expression expression, Dwarf_Attribute* attribute,
                std::vector<Variable>& variables) {
  while (!expression.empty()) {
    const auto end = std::ranges::find(expression, DW_OP_piece, &Dwarf_Op::atom);
    const Expression piece(expression.begin(), end);
    if (end != expression.end()) variable.size = end->number;
    const bool is_value = piece.size() == 2 && piece[1].atom == DW_OP_stack_value;
    const auto place = piece.size() == 1 || is_value ? place_of(piece[0], attribute) : std::nullopt;
    if (place) {
      variable.place = *place;
      variable.is_in_memory =
          !is_value && (piece[0].atom < DW_OP_reg0 || piece[0].atom > DW_OP_reg31);
      variables.push_back(variable);
    }
    variable.piece_offset += variable.size;
    expression = expression.subspan(std::min(piece.size() + 1, expression.size()));
  }
}

// GCC may also say that it is always in one of the first registers, which no call would preserve.
bool has_vanished(Dwarf_Die variable) {
  Dwarf_Attribute location;
  if (dwarf_attr(&variable, DW_AT_location, &location) == nullptr) return true;
  Dwarf_Block block;
  return dwarf_whatform(&location) == DW_FORM_exprloc && dwarf_formblock(&location, &block) == 0 &&
         block.length == 1 && block.data[0] >= DW_OP_reg0 && block.data[0] <= DW_OP_reg2;
}

}  // namespace

Variables::Scope::Scope(Dwarf_Die entry) : die(entry), function(entry) {
  for_each_range(die,
                 [&](std::uint64_t start, std::uint64_t end) { ranges.emplace_back(start, end); });
}

bool Variables::Scope::covers(std::uint64_t address) const {
  return std::ranges::any_of(
      ranges, [&](const auto& range) { return address >= range.first && address < range.second; });
}

Variables::Variables(DwarfIndex& dwarf, DataTypes& types, const ElfFile& code)
    : dwarf_(dwarf), types_(types), frames_(dwarf_getcfi_elf(code.handle())) {
  dwarf.file().unpack_location_lists();
}

void Variables::add_variable(Dwarf_Die entry, Dwarf_Die function,
                             std::vector<Variable>& variables) {
  Dwarf_Attribute location;
  if (dwarf_attr(&entry, DW_AT_location, &location) == nullptr) return;
  const auto type = types_.type_of(entry);
  if (!type || !types_.may_hold_pointer(*type)) return;
  Variable variable{.type = *type, .function = function, .size = types_.size_of(*type)};
  Dwarf_Addr base = 0;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  for (std::ptrdiff_t next = 0;
       (next = dwarf_getlocations(&location, next, &base, &variable.start, &variable.end,
                                  &operations, &count)) > 0;) {
    add_pieces(variable, {operations, count}, &location, variables);
  }
}

void Variables::read(Scope& scope) {
  scope.is_read = true;
  for (std::vector<Dwarf_Die> blocks = {scope.die}; !blocks.empty();) {
    const Dwarf_Die block = blocks.back();
    blocks.pop_back();
    for_each_child(block, [&](Dwarf_Die& child) {
      const int tag = dwarf_tag(&child);
      if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
        add_variable(child, scope.function, scope.variables);
      } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) {
        // GCC gives no ranges to a block that is as wide as its parent.
        if (Scope inner(child); !inner.ranges.empty()) {
          if (tag == DW_TAG_lexical_block) inner.function = scope.function;
          scope.inner.push_back(std::move(inner));
        } else if (tag == DW_TAG_lexical_block) {
          blocks.push_back(child);
        }
      }
    });
  }
  const std::size_t fixed = std::ranges::count(scope.variables, UINT64_MAX, &Variable::end);
  if (fixed > kMostFixedVariables || scope.variables.size() + scope.inner.size() > kMostEntries) {
    scope.variables.clear();
    scope.inner.clear();
  }
}

Variables::Scope* Variables::function_scope_at(std::uint64_t address) {
  if (last_function_ != nullptr && last_function_->covers(address)) return last_function_;
  const std::vector<Dwarf_Die> chain = dwarf_.chain_at(address);
  if (chain.empty()) return nullptr;
  return last_function_ = &functions_.try_emplace(chain.back().addr, chain.back()).first->second;
}

std::optional<Dwarf_Die> Variables::function_at(std::uint64_t address) {
  const Scope* function = function_scope_at(address);
  return function == nullptr ? std::nullopt : std::optional(function->die);
}

const std::vector<const Variable*>& Variables::at(std::uint64_t address) {
  found_.clear();
  for (Scope* scope = function_scope_at(address); scope != nullptr;) {
    if (!scope->is_read) read(*scope);
    for (const Variable& variable : scope->variables) {
      if (address >= variable.start && address < variable.end) found_.push_back(&variable);
    }
    const auto inner = std::ranges::find_if(
        scope->inner, [&](const Scope& candidate) { return candidate.covers(address); });
    scope = inner == scope->inner.end() ? nullptr : &*inner;
  }
  return found_;
}

const std::vector<Dwarf_Die>& Variables::types_of_vanished(Dwarf_Die function) {
  const auto [entry, is_new] = vanished_.try_emplace(function.addr);
  std::vector<Dwarf_Die>& types = entry->second;
  for (std::vector<Dwarf_Die> blocks(is_new ? 1 : 0, function); !blocks.empty();) {
    const Dwarf_Die block = blocks.back();
    blocks.pop_back();
    for_each_child(block, [&](Dwarf_Die& child) {
      if (dwarf_tag(&child) == DW_TAG_lexical_block) blocks.push_back(child);
      if (dwarf_tag(&child) != DW_TAG_variable || block.addr == function.addr ||
          !has_vanished(child)) {
        return;
      }
      if (const auto type = types_.type_of(child)) types.push_back(*type);
    });
  }
  return types;
}

std::optional<Whereabouts> Variables::frame_base_at(std::uint64_t address) {
  Scope* function = function_scope_at(address);
  Dwarf_Attribute attribute;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (function == nullptr ||
      dwarf_getlocation_addr(dwarf_attr(&function->die, DW_AT_frame_base, &attribute), address,
                             &operations, &count, 1) != 1 ||
      count != 1) {
    return std::nullopt;
  }
  if (operations->atom != DW_OP_call_frame_cfa) return place_of(*operations, nullptr);
  Dwarf_Frame* frame = nullptr;
  if (dwarf_cfi_addrframe(frames_.get(), address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(frame, std::free);
  if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count != 1) return std::nullopt;
  return place_of(*operations, nullptr);
}

const Variable* Variables::global_at(std::uint64_t address, std::uint64_t user) {
  Scope* function = function_scope_at(user);
  Dwarf_Die unit;
  if (function == nullptr || dwarf_diecu(&function->die, &unit, nullptr, nullptr) == nullptr) {
    return nullptr;
  }
  const auto [entry, is_new] = globals_.try_emplace(unit.addr);
  std::vector<Variable>& globals = entry->second;
  for (std::vector<Dwarf_Die> spaces(is_new ? 1 : 0, unit); !spaces.empty();) {
    const Dwarf_Die space = spaces.back();
    spaces.pop_back();
    for_each_child(space, [&](Dwarf_Die& child) {
      if (dwarf_tag(&child) == DW_TAG_namespace) spaces.push_back(child);
      if (dwarf_tag(&child) == DW_TAG_variable) add_variable(child, space, globals);
    });
  }
  const auto start_of = [](const Variable& global) { return global.place.offset; };
  if (is_new) {
    std::erase_if(globals, [](const Variable& global) {
      return global.place.base != Whereabouts::Base::zero || !global.is_in_memory;
    });
    std::ranges::sort(globals, {}, start_of);
  }
  auto found = std::ranges::upper_bound(globals, address, {}, start_of);
  if (found == globals.begin()) return nullptr;
  --found;
  return address - start_of(*found) < found->size ? &*found : nullptr;
}

}  // namespace cairn::types
