#pragma once

#include <span>
#include <string_view>

#include "record/symbols/elf_file.h"
#include "record/symbols/section_data.h"

namespace cairn {

// An ELF file in memory, for libdw to read in place of one with compressed sections. Each section
// is stored in it uncompressed, and reads as zeros beyond what has been unpacked so far.
class DwarfImage {
 public:
  struct Part {
    std::string_view name;
    SectionData* data;
    bool holds_strings = false;
  };

  DwarfImage(const ElfFile& original, std::span<const Part> parts);

  // Null if there is no memory for it.
  Elf* handle() const { return elf_.get(); }

 private:
  ZeroPages pages_;
  ElfHandle elf_;
};

// For a file like `original` that has just so many section headers after it. The last has the
// names.
Elf64_Ehdr header_for_sections(const ElfFile& original, std::size_t count);

}  // namespace cairn
