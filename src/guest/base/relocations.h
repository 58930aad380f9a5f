#pragma once

#include <link.h>

#include <cstdint>
#include <span>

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
  // The loader, if it was the one to load the object, has relocated these.
  const auto table_of = [&](ElfW(Sxword) tag) {
    const std::uintptr_t value = value_of(tag);
    return value < map.l_addr ? value + map.l_addr : value;
  };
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
}

}  // namespace cairn::guest
