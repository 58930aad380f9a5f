#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "record/symbols/dwarf_file.h"
#include "record/symbols/name_options.h"
#include "record/symbols/range_index.h"

namespace cairn {

// Finds the function of one unit that holds an address, and the calls inlined there.
class FunctionIndex {
 public:
  FunctionIndex(DwarfFile& dwarf, Dwarf_Die unit, NameOptions::Style style);

  // Innermost first: the inlined calls, then the real function. Empty if there is none.
  std::vector<Dwarf_Die> chain_at(std::uint64_t address);
  // Whether several of the functions that `chain_at` has come across claim the address.
  bool is_shared(std::uint64_t address) const;

 private:
  using Index = RangeIndex<std::size_t>;
  static constexpr std::size_t no_caller = SIZE_MAX;

  struct Function {
    Dwarf_Die die;
    std::optional<Index> calls;  // Into calls_.
  };
  struct InlinedCall {
    Dwarf_Die die;
    std::size_t caller;  // An earlier call, or no_caller.
  };
  enum class Search : std::uint8_t { namespaces, everywhere };

  void index_functions(Search search);
  bool should_enter(Dwarf_Die& die, int tag) const;
  Index index_calls(Dwarf_Die function);

  DwarfFile& dwarf_;
  Dwarf_Die unit_;
  NameOptions::Style style_;
  Search searched_ = Search::namespaces;
  std::vector<Function> functions_;
  Index function_ranges_;
  std::vector<InlinedCall> calls_;
};

}  // namespace cairn
