#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "record/symbols/dwarf_file.h"
#include "record/symbols/line_header.h"
#include "record/symbols/name_options.h"
#include "record/symbols/place.h"
#include "record/symbols/range_index.h"

namespace cairn {

// One unit's map from addresses to lines. libdw's own merges all sequences into one sorted list,
// where the rows of functions that the linker discarded lie among those of real code.
class LineTable {
 public:
  LineTable(DwarfFile& dwarf, Dwarf_Die unit, NameOptions::Style style);

  // Without a function; also without a file if the table does not cover the address.
  Place place_of(std::uint64_t address);
  std::string_view file_path(std::uint64_t number);

 private:
  struct Row {
    std::uint64_t address;
    std::uint32_t file;
    std::uint32_t line;
  };
  struct RowSpan {
    std::size_t first;
    std::size_t end;
  };

  bool run_program(const ElfFile& elf);  // False if it is damaged.
  std::string path_of(const LineHeader::File& file) const;

  NameOptions::Style style_;
  std::string_view compile_folder_;
  LineHeader header_;
  std::vector<std::string> paths_;  // Each is made when first asked for.
  std::vector<Row> rows_;
  RangeIndex<RowSpan> sequences_;
};

}  // namespace cairn
