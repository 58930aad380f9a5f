#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "record/symbols/dwarf_file.h"
#include "record/symbols/range_index.h"

namespace cairn {

// Finds the compilation unit that holds an address.
class UnitIndex {
 public:
  explicit UnitIndex(DwarfFile& dwarf);

  // The unit's offset in .debug_info.
  std::optional<std::uint64_t> find(std::uint64_t address);

 private:
  using Index = RangeIndex<std::uint64_t>;

  Index index_unlisted_units();

  DwarfFile& dwarf_;
  // .debug_aranges finds a unit without reading any other, but clang leaves its units out of it.
  Index listed_;
  std::vector<std::uint64_t> listed_offsets_;
  std::optional<Index> unlisted_;
};

}  // namespace cairn
