#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace cairn {

// An entry's own attributes: libdw's shorthands would follow references to other units.
std::string_view text_attribute(Dwarf_Die die, unsigned attribute);
std::optional<std::uint64_t> number_attribute(Dwarf_Die die, unsigned attribute);

// Returns false if damage ended the walk.
template <class Visit>
bool for_each_child(Dwarf_Die parent, Visit visit) {
  Dwarf_Die child;
  int status = dwarf_child(&parent, &child);
  for (; status == 0; status = dwarf_siblingof(&child, &child)) visit(child);
  return status > 0;
}

// Calls visit(start, end) for each stretch of the entry's code. Returns false on damage.
template <class Visit>
bool for_each_range(Dwarf_Die die, Visit visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  std::ptrdiff_t next = 0;
  while ((next = dwarf_ranges(&die, next, &base, &start, &end)) > 0) {
    if (start < end) visit(start, end);
  }
  return next == 0;
}

}  // namespace cairn
