#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "record/symbols/dwarf_file.h"
#include "record/symbols/entry_names.h"
#include "record/symbols/function_index.h"
#include "record/symbols/line_table.h"
#include "record/symbols/name_options.h"
#include "record/symbols/place.h"
#include "record/symbols/split_units.h"
#include "record/symbols/unit_index.h"

namespace cairn {

// What DWARF says of addresses. A unit is read when an address first falls in it.
// The files and options must outlive it.
class DwarfIndex {
 public:
  DwarfIndex(const ElfFile& file, const ElfFile* shared, const NameOptions& options,
             const std::string& module_path);

  // Innermost first, and never empty. The last is in the real function, which takes the name of
  // its symbol if one is given.
  std::vector<Place> places_at(std::uint64_t address, std::string_view symbol);

  // Innermost first: the inlined calls, then the real function. Empty if there is none.
  std::vector<Dwarf_Die> chain_at(std::uint64_t address);
  // Whether several functions of one unit have their code there.
  bool is_shared(std::uint64_t address);
  DwarfFile& file() { return dwarf_; }
  EntryNames& names() { return names_; }
  std::string problem() const { return dwarf_.problem(); }

 private:
  struct Unit {
    Dwarf_Die root;
    std::optional<LineTable> lines;
    std::optional<FunctionIndex> functions;
  };

  Unit* unit_of(std::uint64_t address);

  const NameOptions& options_;
  DwarfFile dwarf_;
  SplitUnits split_units_;
  UnitIndex unit_index_;
  EntryNames names_;
  std::unordered_map<std::uint64_t, Unit> units_;  // By offset.
};

}  // namespace cairn
