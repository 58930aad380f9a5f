#include "record/types/data/pointers.h"

#include <algorithm>

#include "record/types/names/spelling.h"

namespace cairn::types {
namespace {

constexpr int kLongestChain = 5;  // As in a->b->c = malloc(n).

// `Node` for `ns::Tree<int>::Node<long>`.
std::string_view last_name_in(std::string_view type) {
  Template part(type);
  while (!part.rest.empty()) part = Template(part.rest);
  const std::size_t scope = part.name.rfind("::");
  return part.name.substr(scope == std::string_view::npos ? 0 : scope + 2);
}

}  // namespace

std::optional<Value> PointerFinder::value_of(const Whereabouts& place) {
  if (place.base == Whereabouts::Base::zero) return Value{} + place.offset;
  const auto in_register = [&](const Whereabouts& where) -> std::optional<Value> {
    if (where.register_number >= machine_.processor().general_registers) return std::nullopt;
    return state_.registers[where.register_number] + where.offset;
  };
  if (place.base == Whereabouts::Base::in_register) return in_register(place);
  if (!frame_base_) frame_base_ = variables_.frame_base_at(address_);
  const std::optional<Whereabouts>& base = *frame_base_;
  if (!base || base->base != Whereabouts::Base::in_register) return std::nullopt;
  return in_register({base->base, base->register_number, base->offset + place.offset});
}

std::optional<Value> PointerFinder::content_of(const Variable& variable) {
  const std::optional<Value> value = value_of(variable.place);
  return value && variable.is_in_memory ? state_.word_at(*value) : value;
}

bool PointerFinder::is_constructor_of(Dwarf_Die function, const DataType& type) {
  return !type.name.empty() &&
         Template(dwarf_.names().own_name(function)).name == last_name_in(type.name);
}

void PointerFinder::add_variables(const std::vector<Dwarf_Die>& running,
                                  std::vector<Pointer>& pointers) {
  const bool is_stored = std::ranges::any_of(
      state_.memory, [](const Store& word) { return word.value.unknown == Unknown::block; });
  for (const Variable* variable : in_scope_) {
    if (variable->is_in_memory && !is_stored) continue;
    const std::optional<Value> value = content_of(*variable);
    if (!value || value->unknown != Unknown::block || value->factor != 1) continue;
    const auto target = types_.target_of_pointer_in(variable->type, variable->piece_offset);
    if (!target) continue;
    const DataType& type = types_.describe(*target);
    const Pointer pointer{
        &type, value->offset, type.is_polymorphic && is_constructor_of(variable->function, type),
        std::ranges::count(running, variable->function.addr, &Dwarf_Die::addr) != 0};
    if (std::ranges::count(pointers, pointer) == 0) pointers.push_back(pointer);
  }
}

std::optional<Dwarf_Die> PointerFinder::target_of_pointer_in_element(Dwarf_Die element,
                                                                     std::uint64_t offset) {
  // Past the end of a record is not always the next one: it may be the start of a larger one.
  const bool is_pointer = types_.size_of(element) == 8 && offset % 8 == 0;
  return types_.target_of_pointer_in(element, is_pointer ? 0 : offset);
}

std::optional<Dwarf_Die> PointerFinder::target_of_pointer_at(Value address, int depth,
                                                             std::uint64_t stride) {
  if (depth == kLongestChain) return std::nullopt;
  if (address.factor != 1) {
    if (address.factor % 8 != 0) return std::nullopt;
    return target_of_pointer_at(Value{} + address.offset, depth + 1, address.factor);
  }
  const auto target_in = [&](const Variable& variable, std::uint64_t offset) {
    // The address of a[i - 1] starts from the variable before a.
    const bool is_astray = stride != 0 && offset + stride >= variable.size;
    return is_astray ? std::nullopt
                     : types_.target_of_pointer_in(variable.type, variable.piece_offset + offset);
  };
  for (const Variable* variable : in_scope_) {
    const auto start = variable->is_in_memory ? value_of(variable->place) : std::nullopt;
    if (start && start->unknown == address.unknown &&
        address.offset - start->offset < variable->size) {
      return target_in(*variable, address.offset - start->offset);
    }
  }
  if (address.is_constant()) {
    const Variable* global = variables_.global_at(address.offset, address_);
    if (global == nullptr) return std::nullopt;
    return target_in(*global, address.offset - global->place.offset);
  }
  for (const Variable* variable : in_scope_) {
    const std::optional<Value> start = content_of(*variable);
    if (!start || start->unknown != address.unknown || start->factor != 1) continue;
    auto target = types_.target_of_pointer_in(variable->type, variable->piece_offset);
    if (target) target = target_of_pointer_in_element(*target, address.offset - start->offset);
    if (target) return target;
  }
  const Origin& origin = machine_.origin_of(address);
  if (origin.kind == Origin::Kind::loaded) {
    const auto object = target_of_pointer_at(origin.from[0], depth + 1);
    return object ? target_of_pointer_in_element(*object, address.offset) : std::nullopt;
  }
  if (origin.kind == Origin::Kind::opaque) {
    // It may have been stored, and not loaded.
    for (const Store& word : state_.memory) {
      if (word.value.unknown != address.unknown || word.value.factor != 1) continue;
      const auto object = target_of_pointer_at(word.address, depth + 1);
      if (object) return target_of_pointer_in_element(*object, address.offset - word.value.offset);
      break;
    }
    return std::nullopt;
  }
  // An element of an array is typed as its first is. The index is the term that is scaled.
  for (const std::size_t base : {0, 1}) {
    if (origin.from[1 - base].factor % 8 != 0) continue;
    return target_of_pointer_at(origin.from[base] + address.offset + origin.from[1 - base].offset,
                                depth + 1, origin.from[1 - base].factor);
  }
  return std::nullopt;
}

}  // namespace cairn::types
