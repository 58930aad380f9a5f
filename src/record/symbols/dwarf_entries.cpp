#include "record/symbols/dwarf_entries.h"

namespace cairn {

std::string_view text_attribute(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  const char* text = dwarf_formstring(dwarf_attr(&die, attribute, &found));
  return text != nullptr ? text : "";
}

std::optional<std::uint64_t> number_attribute(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr(&die, attribute, &found), &number) != 0) return std::nullopt;
  return number;
}

}  // namespace cairn
