#include "record/symbols/unit_index.h"

#include <algorithm>

#include "record/symbols/byte_reader.h"

namespace cairn {

// dwarf_getaranges would visit every unit, and so unpack them all.
UnitIndex::UnitIndex(DwarfFile& dwarf) : dwarf_(dwarf) {
  constexpr std::size_t address_size = 8;
  constexpr std::size_t pair_size = 2 * address_size;
  SectionData section(dwarf.elf().dwarf_section("aranges"));
  std::vector<Index::Range> ranges;
  for (ByteReader sets(section.all()); !sets.empty();) {
    const auto length = sets.unit_length();
    ByteReader set(sets.take(length.bytes));
    const std::uint64_t version = set.number(2);
    const std::uint64_t unit = set.number(length.offset_size);
    if (version != 2 || set.byte() != address_size || set.byte() != 0) continue;
    set.take(-(length.own_size() + length.bytes - set.size()) % pair_size);  // Padding.
    listed_offsets_.push_back(unit);
    while (set.size() >= pair_size) {
      const std::uint64_t start = set.number(address_size);
      const std::uint64_t size = set.number(address_size);
      if (dwarf.elf().is_code(start)) ranges.push_back({start, start + size, unit});
    }
  }
  listed_ = Index(std::move(ranges));
}

std::optional<std::uint64_t> UnitIndex::find(std::uint64_t address) {
  const Index::Range* range = listed_.find(address);
  if (range == nullptr) {
    if (!unlisted_) unlisted_ = index_unlisted_units();
    range = unlisted_->find(address);
  }
  return range != nullptr ? std::optional(range->value) : std::nullopt;
}

UnitIndex::Index UnitIndex::index_unlisted_units() {
  std::ranges::sort(listed_offsets_);
  std::vector<Index::Range> ranges;
  std::uint64_t offset = 0;
  while (const auto unit = dwarf_.unit_at(offset)) {
    if (!std::ranges::binary_search(listed_offsets_, offset)) {
      dwarf_.visit_ranges(unit->root, [&](std::uint64_t start, std::uint64_t end) {
        if (dwarf_.elf().is_code(start)) ranges.push_back({start, end, offset});
      });
    }
    if (unit->next_offset <= offset) break;
    offset = unit->next_offset;
  }
  return Index(std::move(ranges));
}

}  // namespace cairn
