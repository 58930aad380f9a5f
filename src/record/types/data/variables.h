#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "record/symbols/dwarf_index.h"
#include "record/types/data/data_types.h"

namespace cairn::types {

// A register's value, the function's frame base or zero, plus an offset.
struct Whereabouts {
  enum class Base : std::uint8_t { zero, frame, in_register };
  Base base = Base::zero;
  std::uint64_t register_number = 0;
  std::uint64_t offset = 0;
};

// Where a variable, or a piece of it, is over some stretch of code.
struct Variable {
  Dwarf_Die type;
  Dwarf_Die function;  // Or the inlined call that it belongs to.
  std::uint64_t start = 0;
  std::uint64_t end = UINT64_MAX;
  Whereabouts place;
  bool is_in_memory = false;  // `place` is its address, and not its value.
  std::uint64_t piece_offset = 0;
  std::uint64_t size = 0;
};

// One module's variables that may hold pointers. Only the scopes that are asked about are read.
class Variables {
 public:
  Variables(DwarfIndex& dwarf, DataTypes& types, const ElfFile& code);

  // The real function that an address is in.
  std::optional<Dwarf_Die> function_at(std::uint64_t address);
  // Those in scope there. The list is valid until the next call.
  const std::vector<const Variable*>& at(std::uint64_t address);
  // The types of the variables of a function's inner blocks that the optimizer left no place for.
  const std::vector<Dwarf_Die>& types_of_vanished(Dwarf_Die function);
  // In terms of a register.
  std::optional<Whereabouts> frame_base_at(std::uint64_t address);
  // The global that covers `address`, if the unit of the code at `user` defines it.
  const Variable* global_at(std::uint64_t address, std::uint64_t user);

 private:
  struct Scope {
    Dwarf_Die die;
    Dwarf_Die function;  // The nearest that is one, or an inlined call.
    std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
    bool is_read = false;
    std::vector<Variable> variables;
    std::vector<Scope> inner;

    explicit Scope(Dwarf_Die entry);
    bool covers(std::uint64_t address) const;
  };
  struct CloseFrames {
    void operator()(Dwarf_CFI* frames) const { dwarf_cfi_end(frames); }
  };

  Scope* function_scope_at(std::uint64_t address);
  void read(Scope& scope);
  void add_variable(Dwarf_Die entry, Dwarf_Die function, std::vector<Variable>& variables);

  DwarfIndex& dwarf_;
  DataTypes& types_;
  std::unique_ptr<Dwarf_CFI, CloseFrames> frames_;
  // By the entry's place in memory.
  std::unordered_map<const void*, Scope> functions_;
  std::unordered_map<const void*, std::vector<Variable>> globals_;  // By address.
  std::unordered_map<const void*, std::vector<Dwarf_Die>> vanished_;
  Scope* last_function_ = nullptr;
  std::vector<const Variable*> found_;
};

}  // namespace cairn::types
