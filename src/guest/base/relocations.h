#pragma once

#include <link.h>

#include <cstdint>
#include <span>

#include "guest/arch/cpu.h"
#include "guest/base/loaded_object.h"

namespace cairn::guest {

struct Relocation {
  std::uintptr_t& word;
  std::uint64_t type;
  std::int64_t addend;
  const ElfW(Sym) & symbol;
  const char* name;
};

// Calls nothing in libc.
template <class Visit>
void for_each_relocation(const link_map& map, const Visit& visit) {
  const auto value_of = [&](ElfW(Sxword) tag) {
    const ElfW(Dyn)* entry = map.l_ld;
    while (entry->d_tag != tag && entry->d_tag != DT_NULL) ++entry;
    return entry->d_un.d_val;
  };
  const auto table_of = [&](ElfW(Sxword) tag) { return address_in(map, value_of(tag)); };
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(table_of(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(table_of(DT_STRTAB));
  const auto visit_table = [&](ElfW(Sxword) table, ElfW(Sxword) size) {
    for (const ElfW(Rela) & row : std::span(reinterpret_cast<const ElfW(Rela)*>(table_of(table)),
                                            value_of(size) / sizeof(ElfW(Rela)))) {
      const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(row.r_info)];
      visit(Relocation{*reinterpret_cast<std::uintptr_t*>(map.l_addr + row.r_offset),
                       ELF64_R_TYPE(row.r_info), row.r_addend, symbol, names + symbol.st_name});
    }
  };
  visit_table(DT_RELA, DT_RELASZ);
  visit_table(DT_JMPREL, DT_PLTRELSZ);

  // DT_RELR packs relative relocations: an address, and then bitmaps of the words after it.
  constexpr ElfW(Sxword) kPackedSize = 35;
  constexpr ElfW(Sxword) kPacked = 36;
  std::uintptr_t* next = nullptr;
  for (const std::uintptr_t entry :
       std::span(reinterpret_cast<const std::uintptr_t*>(table_of(kPacked)),
                 value_of(kPackedSize) / sizeof(std::uintptr_t))) {
    const bool is_bitmap = entry % 2 != 0;
    if (!is_bitmap) next = reinterpret_cast<std::uintptr_t*>(map.l_addr + entry);
    std::uintptr_t* word = next;
    for (std::uintptr_t bits = is_bitmap ? entry >> 1 : 1; bits != 0; bits >>= 1, ++word) {
      if (bits % 2 == 0) continue;
      visit(Relocation{*word, cpu::kRelativeRelocation, static_cast<std::int64_t>(*word),
                       symbols[0], names});
    }
    next += is_bitmap ? 63 : 1;
  }
}

}  // namespace cairn::guest
