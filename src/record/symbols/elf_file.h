#pragma once

#include <libelf.h>
#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"

namespace cairn {

struct ElfCloser {
  void operator()(Elf* elf) const { elf_end(elf); }
};
using ElfHandle = std::unique_ptr<Elf, ElfCloser>;

// A 64-bit little-endian ELF file, mapped into memory. It keeps no descriptor.
class ElfFile {
 public:
  struct Section {
    std::string_view name;
    Elf64_Shdr header;
    std::string_view bytes;  // As stored. Empty if the file lacks them or is cut short.
  };

  // Each gives null if there is no such ELF file.
  static std::unique_ptr<ElfFile> open(const std::string& path);
  static std::unique_ptr<ElfFile> from_image(std::string image);
  static std::unique_ptr<ElfFile> own_vdso();

  const std::string& path() const { return path_; }
  std::string_view image() const { return image_; }
  Elf* handle() const { return elf_.get(); }
  // A new descriptor, if the path still leads to this file.
  Descriptor reopen() const;
  // Whether section headers, or the sections that they describe, are lost, as in a truncated file.
  bool is_damaged() const { return is_damaged_; }
  // The header's e_machine.
  std::uint16_t machine() const { return machine_; }
  // False for a separate debug file.
  bool has_code() const;
  // Lower-case hex; empty if it has none.
  const std::string& build_id() const { return build_id_; }

  const std::vector<Section>& sections() const { return sections_; }
  // These give null unless the section has contents.
  const Section* section(std::string_view name) const;
  const Section* section_of_type(std::uint32_t type) const;
  // For "info", .debug_info or .zdebug_info.
  const Section* dwarf_section(std::string_view suffix) const;

  // Linkers leave the debug entries of discarded functions at addresses that are not code.
  bool is_code(std::uint64_t address) const;

  bool is_same_file(const ElfFile& other) const { return stamp_ == other.stamp_; }
  // Whether the file was written to since it was opened, as `cp` onto it does. The mapping then
  // shows other bytes, or faults, and must not be read.
  bool was_overwritten() const;

 private:
  struct Stamp {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::int64_t size = 0;
    std::int64_t modified_s = 0;
    std::int64_t modified_ns = 0;
    bool operator==(const Stamp&) const = default;
  };
  static Stamp stamp_of(const struct stat& status);

  ElfFile() = default;
  bool read_headers(Elf* elf);

  std::string path_;
  std::optional<Stamp> stamp_;
  std::string owned_image_;
  ElfHandle elf_;
  std::string_view image_;
  std::string build_id_;
  std::uint16_t machine_ = 0;
  bool is_damaged_ = false;
  std::vector<Section> sections_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> code_;  // Sorted starts, with sizes.
};

// A build id as text.
std::string hex_of(std::string_view bytes);

}  // namespace cairn
