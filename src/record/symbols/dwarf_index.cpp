#include "record/symbols/dwarf_index.h"

#include <dwarf.h>

#include "record/symbols/dwarf_entries.h"

namespace cairn {

DwarfIndex::DwarfIndex(const ElfFile& file, const ElfFile* shared, const NameOptions& options)
    : options_(options), dwarf_(file, shared), unit_index_(dwarf_), names_(dwarf_, options) {}

std::vector<Place> DwarfIndex::places_at(std::uint64_t address, std::string_view symbol) {
  Unit* unit = unit_of(address);
  if (unit == nullptr) return {{.function = symbol}};

  if (!unit->lines) unit->lines.emplace(dwarf_, unit->root, options_.style);
  std::vector<Place> places = {unit->lines->place_of(address)};
  auto chain = unit->functions ? unit->functions->chain_at(address) : std::vector<Dwarf_Die>();
  if (!chain.empty()) {
    if (symbol.empty() && options_.style == NameOptions::Style::qualified) {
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
  unit.functions.emplace(dwarf_, dwarf_.full_unit_of(found->root), options_.style);
  return &unit;
}

}  // namespace cairn
