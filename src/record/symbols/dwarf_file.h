#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "record/symbols/dwarf_entries.h"
#include "record/symbols/dwarf_image.h"
#include "record/symbols/elf_file.h"
#include "record/symbols/section_data.h"

namespace cairn {

class SplitUnits;

struct DwarfCloser {
  void operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }
};
using DwarfHandle = std::unique_ptr<Dwarf, DwarfCloser>;

// The DWARF of one ELF file, which must outlive it.
//
// libdw would unpack every compressed section on opening, and may not know zstd. So for such a
// file it is shown a DwarfImage, whose .debug_info fills up as units are asked for. Hence the rule:
// get from one unit to another only through unit_at() and follow(), never with dwarf_attr_integrate
// and its kin.
class DwarfFile {
 public:
  // `shared` is the file that dwz split from this one, or null.
  DwarfFile(const ElfFile& file, const ElfFile* shared);

  const ElfFile& elf() const { return file_; }

  struct Unit {
    Dwarf_Die root;
    std::uint64_t next_offset;
  };
  // Nothing at the end of the section, or if the unit is damaged.
  std::optional<Unit> unit_at(std::uint64_t offset);
  // The root that has the unit's functions: its own or, for a skeleton, the one in its .dwo file.
  Dwarf_Die full_unit_of(Dwarf_Die root, SplitUnits& split_units);
  // The entry that an attribute of this one refers to.
  std::optional<Dwarf_Die> follow(Dwarf_Die die, unsigned attribute);

  // As in dwarf_entries.h, but these note any damage.
  std::string_view text(Dwarf_Die die, unsigned attribute);
  template <class Visit>
  void visit_children(Dwarf_Die parent, Visit visit) {
    if (!for_each_child(parent, visit)) note_damage("an entry");
  }
  template <class Visit>
  void visit_ranges(Dwarf_Die die, Visit visit) {
    if (!for_each_range(die, visit)) note_damage("a list of addresses");
  }

  // Call this before asking libdw where a variable is.
  void unpack_location_lists();

  std::string_view line_program_at(std::uint64_t offset) { return line_.unit_at(offset); }
  std::string_view strings() { return str_.all(); }
  std::string_view line_strings() { return line_str_.all(); }

  // `what` is the part that could not be read, such as "a line table".
  void note_damage(std::string_view what);
  // Why something that was asked for could not be read. Empty if all could.
  std::string problem() const;

 private:
  bool can_be_read_in_place();
  void open_image();
  std::optional<Dwarf_Die> follow_to_shared(Dwarf_Attribute reference, std::size_t offset_size);

  const ElfFile& file_;
  SectionData info_, line_, abbrev_, str_, line_str_, str_offsets_, addr_, ranges_, rnglists_,
      types_, loc_, loclists_;
  std::unique_ptr<DwarfFile> shared_;
  std::optional<DwarfImage> image_;
  DwarfHandle dwarf_;
  std::string problem_;
};

}  // namespace cairn
