#include "record/symbols/dwarf_image.h"

#include <unistd.h>

#include <cstring>
#include <string>
#include <vector>

namespace cairn {

Elf64_Ehdr header_for_sections(const ElfFile& original, std::size_t count) {
  Elf64_Ehdr header;
  std::memcpy(&header, original.image().data(), sizeof header);
  header.e_phoff = header.e_phnum = 0;
  header.e_shoff = sizeof header;
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = static_cast<Elf64_Half>(count);
  header.e_shstrndx = static_cast<Elf64_Half>(count - 1);
  return header;
}

// The first page has the ELF header, the section headers and their names. Each part starts a page.
DwarfImage::DwarfImage(const ElfFile& original, std::span<const Part> parts) {
  const auto page = static_cast<std::size_t>(::getpagesize());
  const auto whole_pages = [&](std::size_t size) { return (size + page - 1) / page * page; };
  std::size_t size = page;
  for (const Part& part : parts) size += whole_pages(part.data->size());
  pages_ = map_zero_pages(size);
  if (!pages_) return;
  char* const start = pages_.get();

  std::vector<Elf64_Shdr> headers(1);
  std::string names(1, '\0');
  const auto add = [&](std::string_view name, Elf64_Word type, std::size_t at, std::size_t bytes) {
    headers.push_back({.sh_name = static_cast<Elf64_Word>(names.size()),
                       .sh_type = type,
                       .sh_offset = at,
                       .sh_size = bytes,
                       .sh_addralign = 1});
    names.append(name).push_back('\0');
  };
  std::size_t offset = page;
  for (const Part& part : parts) {
    part.data->store_at(start + offset);
    // Older versions of libdw trust the last string of a section to end.
    const std::size_t bytes =
        part.holds_strings ? part.data->all().rfind('\0') + 1 : part.data->size();
    if (bytes != 0) add(part.name, SHT_PROGBITS, offset, bytes);
    offset += whole_pages(part.data->size());
  }
  // libdw refuses a file with neither units nor lines, as one from dwz may be.
  if (original.dwarf_section("line") == nullptr) add(".debug_line", SHT_PROGBITS, page - 1, 1);
  add(".shstrtab", SHT_STRTAB, page / 2, 0);
  headers.back().sh_size = names.size();

  const Elf64_Ehdr header = header_for_sections(original, headers.size());
  std::memcpy(start, &header, sizeof header);
  std::memcpy(start + header.e_shoff, headers.data(), headers.size() * sizeof(Elf64_Shdr));
  names.copy(start + page / 2, names.size());
  elf_.reset(elf_memory(start, size));
}

}  // namespace cairn
