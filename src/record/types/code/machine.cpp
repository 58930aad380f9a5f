#include "record/types/code/machine.h"

#include <algorithm>
#include <numeric>

namespace cairn::types {

Value times(Value value, std::uint64_t factor) {
  return {value.unknown, value.offset * factor, value.is_constant() ? 1 : value.factor * factor};
}

std::optional<Value> State::word_at(Value address) const {
  const auto found = std::ranges::find(memory, address, &Store::address);
  return found == memory.end() ? std::nullopt : std::optional(found->value);
}

Value Machine::fresh_value(const Origin& origin) {
  origins_.push_back(origin);
  return {static_cast<Unknown>(origins_.size() - 1)};
}

Value Machine::either(Value a, Value b) {
  // new[] asks for this many bytes when the size overflows, and gets no block.
  constexpr Value kTooLarge{Unknown::none, UINT64_MAX};
  if (a == b || b == kTooLarge) return a;
  if (a == kTooLarge) return b;
  if (a.is_constant() && b.is_constant()) return fresh_value();
  const auto divisor = [](Value of) {
    return std::gcd(of.is_constant() ? 0 : of.factor, of.offset);
  };
  return {fresh_value().unknown, 0, std::gcd(divisor(a), divisor(b))};
}

State Machine::fresh_state() {
  State state;
  for (std::size_t number = 0; number < processor().registers; ++number)
    state.registers[number] = fresh_value();
  state.registers[processor().stack_pointer] = {Unknown::stack};
  return state;
}

void Machine::return_from_call(State& state) {
  for (std::size_t number = 0; number < processor().registers; ++number) {
    if ((processor().preserved >> number & 1) == 0) state.registers[number] = fresh_value();
  }
  state.unread = 0;
  state.block_was_tested = false;
}

Value Executor::sum(Value a, Value b) {
  if (a.is_constant()) return b + a.offset;
  if (b.is_constant()) return a + b.offset;
  if (a.unknown == b.unknown) return {a.unknown, a.offset + b.offset, a.factor + b.factor};
  const bool is_in_block = machine_.origin_of(a).is_in_block || machine_.origin_of(b).is_in_block;
  return machine_.fresh_value({Origin::Kind::sum, is_in_block, {a, b}});
}

Value Executor::with_bits(Value value, std::uint64_t bits) {
  if (value.is_constant() || bits == UINT64_MAX) return {Unknown::none, value.offset | bits};
  const std::uint64_t used = value.factor | value.offset;
  return (bits < (used & -used) ? value : machine_.fresh_value()) + bits;
}

Value Executor::product(Value a, Value b) {
  if (a.is_constant()) return times(b, a.offset);
  if (b.is_constant()) return times(a, b.offset);
  return times(machine_.fresh_value(), a.offset == 0 && b.offset == 0 ? a.factor * b.factor : 1);
}

Value Executor::noted(Value value) {
  step_.used_block = step_.used_block || value.unknown == Unknown::block;
  return value;
}

Value Executor::load(Value address) {
  if (const auto known = state_.word_at(address)) return noted(*known);
  if (address.is_constant() && machine_.image().is_constant(address.offset)) {
    const Image::Target word = machine_.image().pointer_at(address.offset);
    if (word.address != 0) return {Unknown::none, word.address};
  }
  const Value value = machine_.fresh_value({Origin::Kind::loaded, false, {address}});
  state_.memory.push_back({address, value});
  return value;
}

void Executor::store(const Store& store) {
  std::erase_if(state_.memory, [&](const Store& old) {
    return old.address.unknown == store.address.unknown &&
           old.address.offset + 7 - store.address.offset < store.size + 7;
  });
  if (store.size >= 8) state_.memory.push_back(store);
  step_.stores[step_.stores[0] ? 1 : 0] = store;
}

Value Executor::low_half(Value value) {
  return machine_.origin_of(value).is_in_block ? machine_.fresh_value() : value;
}

Value Executor::read_register(std::size_t number) {
  if (number >= machine_.processor().registers) return machine_.fresh_value();
  state_.unread &= ~(std::uint64_t{1} << number);
  return noted(state_.registers[number]);
}

void Executor::write_register(std::size_t number, Value value) {
  if (number >= machine_.processor().registers) return;
  state_.registers[number] = value;
  state_.unread |= std::uint64_t{1} << number;
}

}  // namespace cairn::types
