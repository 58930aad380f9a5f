#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "symbols/elf_file.h"

namespace cairn {

class Decompressor;

// The contents of a section. A compressed one is unpacked only as far as it is read: unpacking
// the whole of libc's debug file would cost more than all the rest of a short recording.
class SectionData {
 public:
  explicit SectionData(const ElfFile::Section* section);  // Null makes it empty.
  SectionData(const SectionData&) = delete;
  SectionData& operator=(const SectionData&) = delete;
  ~SectionData();

  // At least the first `size` bytes, or as many as there are.
  std::string_view prefix(std::uint64_t size);
  std::string_view all() { return prefix(UINT64_MAX); }
  // The DWARF unit that starts at the offset, with its length field. Empty if it is cut short.
  std::string_view unit_at(std::uint64_t offset);
  // The whole section at its final address. What has not been unpacked yet reads as zeros.
  std::string_view extent() const { return extent_; }

 private:
  std::string_view extent_;
  char* buffer_ = nullptr;  // A mapping under extent_, if the section is compressed.
  std::size_t ready_ = 0;
  std::unique_ptr<Decompressor> decompressor_;  // Null once no more will come.
};

}  // namespace cairn
