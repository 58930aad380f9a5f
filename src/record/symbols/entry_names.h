#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "record/symbols/dwarf_file.h"
#include "record/symbols/name_options.h"

namespace cairn {

// Names the functions that DWARF entries stand for. Its arguments must outlive it.
class EntryNames {
 public:
  EntryNames(DwarfFile& dwarf, const NameOptions& options) : dwarf_(dwarf), options_(options) {}

  // For a function or an inlined call. Empty if it has no name.
  std::string_view function_name(Dwarf_Die die);
  // A function's or a type's name as DWARF has it: with template arguments, and without scopes.
  std::string_view own_name(Dwarf_Die die) { return declaration_of(die).name; }
  // With its namespaces and classes, but not the function that it is local to.
  std::string type_name(Dwarf_Die type);

 private:
  // What an entry and those that it completes say together.
  struct Declaration {
    Dwarf_Die die;  // The one that sits in the right scope.
    std::string_view name;
    std::string_view mangled_name;
  };

  Declaration declaration_of(Dwarf_Die die);
  std::string qualified_name(const Declaration& function);
  std::optional<Dwarf_Die> parent_of(Dwarf_Die die);

  DwarfFile& dwarf_;
  const NameOptions& options_;
  // Both by the entry's place in memory, which is unique across files.
  std::unordered_map<const void*, std::string> names_;
  std::unordered_map<const void*, std::vector<Dwarf_Die>> children_;
};

}  // namespace cairn
