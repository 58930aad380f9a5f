#include "record/symbols/entry_names.h"

#include <dwarf.h>

#include <algorithm>

#include "record/symbols/demangler.h"

namespace cairn {
namespace {

// References in a damaged file may go in circles.
constexpr int max_references = 16;
constexpr int max_scopes = 64;

// Empty for what adds nothing to a name, such as a block.
std::string_view scope_label(int tag, std::string_view name, bool holds_call_operator) {
  switch (tag) {
    case DW_TAG_namespace: return name.empty() ? "(anonymous namespace)" : name;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
      if (!name.empty()) return name;
      return holds_call_operator ? "{lambda}" : "{unnamed type}";
    case DW_TAG_module:
    case DW_TAG_subprogram: return name;
    default: return {};
  }
}

}  // namespace

std::string_view EntryNames::function_name(Dwarf_Die die) {
  // All the inlined calls of a function share its name.
  die = dwarf_.follow(die, DW_AT_abstract_origin).value_or(die);
  const auto [entry, is_new] = names_.try_emplace(die.addr);
  std::string& name = entry->second;
  if (!is_new) return name;

  const Declaration function = declaration_of(die);
  if (options_.style == NameOptions::Style::massif) {
    name = function.name;
  } else if (!function.mangled_name.empty()) {
    name = options_.demangle ? demangle(without_clone_suffix(function.mangled_name))
                             : function.mangled_name;
  } else if (is_fortran_symbol(function.name)) {
    // gfortran gives an OpenMP region its symbol for a name, which has its scopes already.
    name = demangle(function.name);
  } else if (!function.name.empty()) {
    name = qualified_name(function);
  }
  return name;
}

EntryNames::Declaration EntryNames::declaration_of(Dwarf_Die die) {
  Declaration found{die};
  for (int step = 0; step < max_references; ++step) {
    if (found.name.empty()) found.name = dwarf_.text(found.die, DW_AT_name);
    for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
      if (!found.mangled_name.empty()) break;
      // In C it is an assembler name, such as glibc's __GI_strdup.
      const std::string_view symbol = dwarf_.text(found.die, attribute);
      if (is_mangled(symbol)) found.mangled_name = symbol;
    }
    auto next = dwarf_.follow(found.die, DW_AT_abstract_origin);
    if (!next) next = dwarf_.follow(found.die, DW_AT_specification);
    if (!next) next = dwarf_.follow(found.die, DW_AT_signature);
    if (!next) break;
    found.die = *next;
  }
  return found;
}

// GCC gives no mangled name to what cannot be linked to: lambdas, static functions, and templates
// of local types.
std::string EntryNames::qualified_name(const Declaration& function) {
  std::string name(function.name);
  Dwarf_Die inner = function.die;
  for (int depth = 0; depth < max_scopes; ++depth) {
    auto parent = parent_of(inner);
    if (!parent) break;
    const int tag = dwarf_tag(&*parent);
    const Declaration scope = declaration_of(*parent);
    if (tag == DW_TAG_subprogram && !scope.mangled_name.empty()) {
      return demangle(scope.mangled_name, NameDetail::name_only).append("::").append(name);
    }
    const std::string_view label = scope_label(tag, scope.name, name.starts_with("operator()"));
    if (!label.empty()) name.insert(0, "::").insert(0, label);
    inner = scope.die;
  }
  return name;
}

std::string EntryNames::type_name(Dwarf_Die type) {
  Declaration inner = declaration_of(type);
  std::string name(inner.name);
  for (int depth = 0; depth < max_scopes && !name.empty(); ++depth) {
    auto parent = parent_of(inner.die);
    if (!parent || dwarf_tag(&*parent) == DW_TAG_subprogram) break;
    inner = declaration_of(*parent);
    const std::string_view label = scope_label(dwarf_tag(&*parent), inner.name, false);
    if (!label.empty()) name.insert(0, "::").insert(0, label);
  }
  return name;
}

// Entries do not point to their parents, so search from the root: a child's descendants lie
// between it and the next child.
std::optional<Dwarf_Die> EntryNames::parent_of(Dwarf_Die die) {
  Dwarf_Die scope;
  if (dwarf_diecu(&die, &scope, nullptr, nullptr) == nullptr || scope.addr == die.addr) {
    return std::nullopt;
  }
  while (true) {
    const auto [entry, is_new] = children_.try_emplace(scope.addr);
    std::vector<Dwarf_Die>& children = entry->second;
    if (is_new) {
      dwarf_.visit_children(scope, [&](const Dwarf_Die& child) { children.push_back(child); });
    }
    auto after = std::ranges::upper_bound(children, die.addr, {}, &Dwarf_Die::addr);
    if (after == children.begin()) return std::nullopt;
    if ((--after)->addr == die.addr) return scope;
    scope = *after;
  }
}

}  // namespace cairn
