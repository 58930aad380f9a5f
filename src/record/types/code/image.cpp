#include "record/types/code/image.h"

#include <algorithm>

#include "base/name_list.h"
#include "record/symbols/byte_reader.h"

namespace cairn::types {

const Processor* processor_of(std::uint16_t machine) {
  if (machine == EM_X86_64) return &x86_64();
  return machine == EM_AARCH64 ? &aarch64() : nullptr;
}

const ElfFile::Section* Image::section_at(std::uint64_t address) const {
  const auto holds_it = [&](const ElfFile::Section& section) {
    return (section.header.sh_flags & SHF_ALLOC) != 0 &&
           address - section.header.sh_addr < section.bytes.size();
  };
  if (last_section_ != nullptr && holds_it(*last_section_)) return last_section_;
  const auto found = std::ranges::find_if(file_.sections(), holds_it);
  return found == file_.sections().end() ? nullptr : last_section_ = &*found;
}

std::string_view Image::bytes_at(std::uint64_t address) const {
  const ElfFile::Section* section = section_at(address);
  return section == nullptr ? "" : section->bytes.substr(address - section->header.sh_addr);
}

bool Image::is_constant(std::uint64_t address) const {
  const ElfFile::Section* section = section_at(address);
  return section != nullptr && ((section->header.sh_flags & SHF_WRITE) == 0 ||
                                starts_with_any(section->name, {".got", ".data.rel.ro"}));
}

// Linkers put the relative relocations first and in order, and those are most of them.
void Image::index_relocations() {
  relocations_.emplace();
  for (const ElfFile::Section& section : file_.sections()) {
    if (section.header.sh_type != SHT_RELA || (section.header.sh_flags & SHF_ALLOC) == 0 ||
        section.header.sh_offset % alignof(Elf64_Rela) != 0) {
      continue;
    }
    const std::span all(reinterpret_cast<const Elf64_Rela*>(section.bytes.data()),
                        section.bytes.size() / sizeof(Elf64_Rela));
    const auto rest = std::ranges::is_sorted_until(all, {}, &Elf64_Rela::r_offset);
    std::vector<Elf64_Rela>& copy = sorted_copies_.emplace_back(rest, all.end());
    std::ranges::sort(copy, {}, &Elf64_Rela::r_offset);
    relocations_->push_back({{all.begin(), rest}, section.header.sh_link});
    relocations_->push_back({copy, section.header.sh_link});
  }
}

Image::Target Image::target_of(const Elf64_Rela& relocation, std::uint32_t symbol_section) const {
  const auto addend = static_cast<std::uint64_t>(relocation.r_addend);
  const auto kind = ELF64_R_TYPE(relocation.r_info);
  if (kind == processor_.relative_relocation) return {addend};
  const std::vector<ElfFile::Section>& sections = file_.sections();
  if (std::ranges::count(processor_.symbol_relocations, kind) == 0 ||
      symbol_section >= sections.size() ||
      sections[symbol_section].header.sh_link >= sections.size()) {
    return {};
  }
  const ElfFile::Section& table = sections[symbol_section];
  const std::string_view entry =
      ByteReader(table.bytes, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym))
          .take(sizeof(Elf64_Sym));
  if (entry.empty()) return {};
  Elf64_Sym symbol;
  std::memcpy(&symbol, entry.data(), sizeof symbol);
  return {symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value + addend,
          ByteReader(sections[table.header.sh_link].bytes, symbol.st_name).c_string()};
}

Image::Target Image::pointer_at(std::uint64_t address) {
  if (!relocations_) index_relocations();
  for (const auto& [sorted, symbol_section] : *relocations_) {
    const auto found = std::ranges::lower_bound(sorted, address, {}, &Elf64_Rela::r_offset);
    if (found != sorted.end() && found->r_offset == address) {
      return target_of(*found, symbol_section);
    }
  }
  return {ByteReader(bytes_at(address)).number(8)};
}

Image::Target Image::function_at(std::uint64_t address) {
  const std::optional<std::uint64_t> slot = processor_.slot_of_stub(*this, address);
  if (!slot) return {file_.is_code(address) ? address : 0};
  return is_constant(*slot) ? pointer_at(*slot) : Target{};
}

Image::Target Image::called_before(std::uint64_t return_address) {
  const std::optional<Processor::Call> call = processor_.call_before(*this, return_address);
  if (call && !call->is_indirect) return function_at(call->address);
  return call && is_constant(call->address) ? pointer_at(call->address) : Target{};
}

}  // namespace cairn::types
