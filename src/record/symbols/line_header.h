#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "record/symbols/dwarf_file.h"

namespace cairn {

// What precedes a unit's line program (DWARF 5, section 6.2.4). Versions 2 to 5 read alike.
struct LineHeader {
  struct File {
    std::string_view name;
    std::uint64_t folder = 0;
  };

  std::uint64_t version = 0;
  std::uint8_t instruction_size = 0;
  std::int8_t line_base = 0;
  std::uint8_t line_range = 0;            // Not 0.
  std::string_view operand_counts;        // Of the standard opcodes, from 1 on.
  std::vector<std::string_view> folders;  // The first is where the compiler ran.
  std::vector<File> files;                // By the numbers that the program uses.
  std::string_view program;
};

std::optional<LineHeader> read_line_header(DwarfFile& dwarf, std::uint64_t offset,
                                           std::string_view compile_folder);

}  // namespace cairn
