#include "record/scan/data_names.h"

#include <dwarf.h>

#include <unordered_map>

#include "analysis/known_code.h"
#include "record/symbols/demangler.h"
#include "record/symbols/line_table.h"
#include "record/symbols/module_names.h"
#include "record/types/data/data_types.h"

namespace cairn {
namespace {

std::optional<std::uint64_t> fixed_address_of(Dwarf_Die variable) {
  Dwarf_Attribute location;
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (dwarf_attr(&variable, DW_AT_location, &location) == nullptr ||
      (dwarf_whatform(&location) != DW_FORM_exprloc &&
       dwarf_whatform(&location) != DW_FORM_block1) ||
      dwarf_getlocation(&location, &steps, &count) != 0 || count != 1) {
    return std::nullopt;
  }
  if (steps->atom == DW_OP_addr) return steps->number;
  Dwarf_Attribute indexed;
  Dwarf_Addr address = 0;
  const bool is_indexed = steps->atom == DW_OP_addrx &&
                          dwarf_getlocation_attr(&location, steps, &indexed) == 0 &&
                          dwarf_formaddr(&indexed, &address) == 0;
  return is_indexed ? std::optional(address) : std::nullopt;
}

}  // namespace

struct DataNames::Entries {
  explicit Entries(DwarfIndex& index) : dwarf(index.file()), types(index) {
    for (auto unit = dwarf.unit_at(0); unit; unit = dwarf.unit_at(unit->next_offset)) {
      add_children(unit->root, 0);
    }
  }

  void add_children(Dwarf_Die parent, int depth) {
    constexpr int kMostDepth = 16;
    dwarf.visit_children(parent, [&](Dwarf_Die& child) {
      const int tag = dwarf_tag(&child);
      if (tag == DW_TAG_variable) {
        if (const auto address = fixed_address_of(child)) variables.try_emplace(*address, child);
        return;
      }
      const bool is_record = tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
      if (!is_record && tag != DW_TAG_typedef && tag != DW_TAG_namespace &&
          tag != DW_TAG_subprogram)
        return;
      const std::string_view name = dwarf.text(child, DW_AT_name);
      if (name == "std" || name.starts_with("__")) return;
      if ((is_record || tag == DW_TAG_typedef) && dwarf_hasattr(&child, DW_AT_declaration) == 0) {
        // Every unit repeats its headers' types, and a few copies are enough to choose from.
        std::vector<Dwarf_Die>& alike = records[name.substr(0, name.find('<'))];
        if (alike.size() < 32) alike.push_back(child);
      }
      if (depth < kMostDepth) add_children(child, depth + 1);
    });
  }

  DwarfFile& dwarf;
  types::DataTypes types;
  std::unordered_map<std::uint64_t, Dwarf_Die> variables;
  std::unordered_map<std::string_view, std::vector<Dwarf_Die>> records;
  std::unordered_map<const void*, LineTable> lines;  // By the unit's place in memory.
};

DataNames::DataNames(Symbolizer& symbolizer) : symbolizer_(symbolizer) {}
DataNames::~DataNames() = default;

DataNames::Entries* DataNames::entries_of(const Module& module) {
  const auto [entry, is_new] = modules_.try_emplace({module.path, module.build_id});
  if (is_new && !module.path.empty() && !is_system_module(module.path)) {
    if (DwarfIndex* dwarf = symbolizer_.names_of(module).dwarf()) {
      entry->second = std::make_unique<Entries>(*dwarf);
    }
  }
  return entry->second.get();
}

DataNames::Declaration DataNames::declaration_of(const Module& module, std::uint64_t address) {
  Entries* const entries = entries_of(module);
  if (entries == nullptr || !entries->variables.contains(address)) return {};
  const Dwarf_Die definition = entries->variables.at(address);
  // A definition repeats only what differs from its declaration.
  const Dwarf_Die declaration =
      entries->dwarf.follow(definition, DW_AT_specification).value_or(definition);
  const auto holder_of = [&](unsigned attribute) {
    return number_attribute(definition, attribute) ? definition : declaration;
  };
  Dwarf_Die with_file = holder_of(DW_AT_decl_file);
  const auto file = number_attribute(with_file, DW_AT_decl_file);
  const auto line = number_attribute(holder_of(DW_AT_decl_line), DW_AT_decl_line);
  Dwarf_Die unit;
  if (!file || !line || dwarf_diecu(&with_file, &unit, nullptr, nullptr) == nullptr) return {};
  LineTable& lines =
      entries->lines.try_emplace(unit.addr, entries->dwarf, unit, NameOptions::Style::qualified)
          .first->second;
  return {std::string(lines.file_path(*file)), static_cast<std::uint32_t>(*line)};
}

std::string DataNames::member_of_variable(const Module& module, std::uint64_t address,
                                          std::uint64_t offset) {
  Entries* const entries = entries_of(module);
  if (entries == nullptr || !entries->variables.contains(address)) return "";
  const std::optional<Dwarf_Die> type = entries->types.type_of(entries->variables.at(address));
  return type ? entries->types.member_at(*type, offset) : "";
}

std::string DataNames::member_of_type(const Module& module, std::string_view type,
                                      std::uint64_t offset) {
  Entries* const entries = entries_of(module);
  if (entries == nullptr) return "";
  const bool is_array = type.ends_with("[]");
  if (is_array) type.remove_suffix(2);
  const std::string_view scoped = type.substr(0, type.find('<'));
  const auto alike = entries->records.find(scoped.substr(scoped.rfind(':') + 1));
  if (alike == entries->records.end()) return "";
  for (const Dwarf_Die record : alike->second) {
    const types::DataType& described = entries->types.describe(record);
    if (described.name != type || described.size == 0) continue;
    return entries->types.member_at(record, is_array ? offset % described.size : offset);
  }
  return "";
}

std::string name_of_variable(std::string_view symbol) {
  // A static variable of a C function has a number after a dot.
  std::string name = demangle(symbol.substr(0, symbol.find('.', 1)));
  for (const std::string_view added : {"[abi:cxx11]", "(anonymous namespace)::"}) {
    for (std::size_t at = name.find(added); at != std::string::npos; at = name.find(added)) {
      name.erase(at, added.size());
    }
  }
  return name;
}

}  // namespace cairn
