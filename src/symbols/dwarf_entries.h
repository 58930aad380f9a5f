#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace cairn {

// An entry's own attributes: libdw's shorthands would follow references to other units.
std::string_view text_attribute(Dwarf_Die die, unsigned attribute);
std::optional<std::uint64_t> number_attribute(Dwarf_Die die, unsigned attribute);

template <class Visit>
void for_each_child(Dwarf_Die parent, Visit visit) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0;
       status = dwarf_siblingof(&child, &child)) {
    visit(child);
  }
}

// Calls visit(start, end) for each stretch of the entry's code.
template <class Visit>
void for_each_range(Dwarf_Die die, Visit visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    if (start < end) visit(start, end);
  }
}

}  // namespace cairn
