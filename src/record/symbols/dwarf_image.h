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

}  // namespace cairn
