#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "record/types/code/machine.h"
#include "record/types/data/variables.h"

namespace cairn::types {

// A typed pointer into a block.
struct Pointer {
  const DataType* target;
  std::uint64_t offset;
  bool is_constructors = false;  // The `this` of the target's constructor.
  // Declared by a function that was running at the allocation. One that is called later may have
  // been given only the block's first member.
  bool is_own = false;

  bool operator==(const Pointer&) const = default;
};

// Asks the debug information about the machine's state at one instruction.
class PointerFinder {
 public:
  PointerFinder(DwarfIndex& dwarf, DataTypes& types, Variables& variables, const Machine& machine,
                const State& state, std::uint64_t address)
      : dwarf_(dwarf),
        types_(types),
        variables_(variables),
        machine_(machine),
        state_(state),
        address_(address),
        in_scope_(variables.at(address)) {}

  // The variables that point into the block, and the functions whose variables are its own.
  void add_variables(const std::vector<Dwarf_Die>& running, std::vector<Pointer>& pointers);
  // What a pointer that is kept at this address is declared to point to. With a stride, it is kept
  // some number of those further on.
  std::optional<Dwarf_Die> target_of_pointer_at(Value address, int depth = 0,
                                                std::uint64_t stride = 0);

 private:
  std::optional<Value> value_of(const Whereabouts& place);
  std::optional<Value> content_of(const Variable& variable);
  std::optional<Dwarf_Die> target_of_pointer_in_element(Dwarf_Die element, std::uint64_t offset);
  bool is_constructor_of(Dwarf_Die function, const DataType& type);

  DwarfIndex& dwarf_;
  DataTypes& types_;
  Variables& variables_;
  const Machine& machine_;
  const State& state_;
  std::uint64_t address_;
  const std::vector<const Variable*>& in_scope_;
  std::optional<std::optional<Whereabouts>> frame_base_;
};

}  // namespace cairn::types
