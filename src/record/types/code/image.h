#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "record/symbols/elf_file.h"
#include "record/types/code/processor.h"

namespace cairn::types {

// A module as the loader would lay it out at address 0. The file must outlive it.
class Image {
 public:
  // An address in this module, or else a symbol of another. It may have both, or neither.
  struct Target {
    std::uint64_t address = 0;
    std::string_view symbol;
  };

  Image(const ElfFile& file, const Processor& processor) : file_(file), processor_(processor) {}

  const Processor& processor() const { return processor_; }

  // To the end of the section; empty if the file has nothing there.
  std::string_view bytes_at(std::uint64_t address) const;
  // Whether what is there stays as the loader left it.
  bool is_constant(std::uint64_t address) const;
  Target pointer_at(std::uint64_t address);
  // What a call of this address comes to, past any stub that jumps through a table.
  Target function_at(std::uint64_t address);
  // What the call instruction that ends here calls, unless that is computed.
  Target called_before(std::uint64_t return_address);

 private:
  struct Relocations {
    std::span<const Elf64_Rela> sorted;
    std::uint32_t symbol_section;
  };

  const ElfFile::Section* section_at(std::uint64_t address) const;
  void index_relocations();
  Target target_of(const Elf64_Rela& relocation, std::uint32_t symbol_section) const;

  const ElfFile& file_;
  const Processor& processor_;
  mutable const ElfFile::Section* last_section_ = nullptr;
  std::optional<std::vector<Relocations>> relocations_;
  std::vector<std::vector<Elf64_Rela>> sorted_copies_;
};

}  // namespace cairn::types
