#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "symbols/elf_file.h"
#include "symbols/section_data.h"

namespace cairn {

// The DWARF of one ELF file, which must outlive it.
//
// libdw would unpack every compressed section on opening, and does not know zstd. So it is shown
// a stand-in file, whose .debug_info fills up as units are asked for. Hence the rule: get from one
// unit to another only through unit_at() and follow(), never with dwarf_attr_integrate and its kin.
class DwarfFile {
 public:
  // `shared` is the file that dwz split from this one, or null.
  DwarfFile(const ElfFile& file, const ElfFile* shared);

  const ElfFile& elf() const { return file_; }

  struct Unit {
    Dwarf_Die root;
    std::uint64_t next_offset;
  };
  std::optional<Unit> unit_at(std::uint64_t offset);
  // The entry that an attribute of this one refers to.
  std::optional<Dwarf_Die> follow(Dwarf_Die die, unsigned attribute);

  // Call this before asking libdw where a variable is.
  void unpack_location_lists();

  std::string_view line_program_at(std::uint64_t offset) { return line_.unit_at(offset); }
  std::string_view strings() { return str_.all(); }
  std::string_view line_strings() { return line_str_.all(); }

 private:
  struct DwarfCloser {
    void operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }
  };

  void open_stand_in();

  const ElfFile& file_;
  SectionData info_, line_, abbrev_, str_, line_str_, str_offsets_, addr_, ranges_, rnglists_,
      types_, loc_, loclists_;
  std::unique_ptr<DwarfFile> shared_;
  ElfHandle stand_in_;
  std::unique_ptr<Dwarf, DwarfCloser> dwarf_;
};

}  // namespace cairn
