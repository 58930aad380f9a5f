#include "record/symbols/dwarf_index.h"

#include <dwarf.h>

#include <algorithm>
#include <array>

#include "record/symbols/dwarf_entries.h"

namespace cairn {
namespace {

bool is_fortran(Dwarf_Die function) {
  constexpr std::array<int, 6> kLanguages = {DW_LANG_Fortran77, DW_LANG_Fortran90,
                                             DW_LANG_Fortran95, DW_LANG_Fortran03,
                                             DW_LANG_Fortran08, /*2018*/ 0x2d};
  Dwarf_Die unit;
  return dwarf_diecu(&function, &unit, nullptr, nullptr) != nullptr &&
         std::ranges::count(kLanguages, dwarf_srclang(&unit)) != 0;
}

}  // namespace

DwarfIndex::DwarfIndex(const ElfFile& file, const ElfFile* shared, const NameOptions& options,
                       const std::string& module_path)
    : options_(options),
      dwarf_(file, shared),
      split_units_(file, module_path, options),
      unit_index_(dwarf_),
      names_(dwarf_, options) {}

std::vector<Place> DwarfIndex::places_at(std::uint64_t address, std::string_view symbol) {
  Unit* unit = unit_of(address);
  if (unit == nullptr) return {{.function = symbol}};

  if (!unit->lines) unit->lines.emplace(dwarf_, unit->root, options_.style);
  std::vector<Place> places = {unit->lines->place_of(address)};
  auto chain = unit->functions ? unit->functions->chain_at(address) : std::vector<Dwarf_Die>();
  if (!chain.empty()) {
    // Only the debug information tells a Fortran symbol, such as solve_, from one of C's.
    if ((symbol.empty() || is_fortran(chain.back())) &&
        options_.style == NameOptions::Style::qualified) {
      symbol = names_.function_name(chain.back());
    }
    chain.resize(options_.inlined ? chain.size() - 1 : 0);
  }
  for (const Dwarf_Die& call : chain) {
    places.back().function = names_.function_name(call);
    const auto file = number_attribute(call, DW_AT_call_file);
    const auto line = number_attribute(call, DW_AT_call_line);
    places.push_back({.file = file ? unit->lines->file_path(*file) : "",
                      .line = static_cast<std::uint32_t>(line.value_or(0))});
  }
  places.back().function = symbol;
  return places;
}

std::vector<Dwarf_Die> DwarfIndex::chain_at(std::uint64_t address) {
  Unit* unit = unit_of(address);
  if (unit == nullptr || !unit->functions) return {};
  return unit->functions->chain_at(address);
}

bool DwarfIndex::is_shared(std::uint64_t address) {
  const Unit* unit = unit_of(address);
  return unit != nullptr && unit->functions && unit->functions->is_shared(address);
}

DwarfIndex::Unit* DwarfIndex::unit_of(std::uint64_t address) {
  const auto offset = unit_index_.find(address);
  if (!offset) return nullptr;
  if (const auto known = units_.find(*offset); known != units_.end()) return &known->second;
  const auto found = dwarf_.unit_at(*offset);
  if (!found) return nullptr;

  Unit& unit = units_.emplace(*offset, Unit{found->root}).first->second;
  // A skeleton keeps the lines, and leaves the functions to a .dwo file.
  unit.functions.emplace(dwarf_, dwarf_.full_unit_of(found->root, split_units_), options_.style);
  return &unit;
}

}  // namespace cairn
