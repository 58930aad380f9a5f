#include "symbols/dwarf_file.h"

#include <dwarf.h>
#include <fcntl.h>

#include <utility>

#include "base/descriptor.h"

namespace cairn {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view stand_in_names =
    "\0.debug_info\0.debug_abbrev\0.debug_str\0.debug_line_str\0.debug_str_offsets\0.debug_addr"
    "\0.debug_ranges\0.debug_rnglists\0.debug_types\0.debug_line\0.debug_loc\0.debug_loclists\0"sv;

// Returns the new section's index.
std::size_t add_section(Elf* elf, std::string_view name, std::string_view bytes, Elf64_Word type) {
  Elf_Scn* section = elf_newscn(elf);
  Elf64_Shdr* header = elf64_getshdr(section);
  Elf_Data* data = elf_newdata(section);
  if (header == nullptr || data == nullptr) return SHN_UNDEF;
  header->sh_name = static_cast<Elf64_Word>(stand_in_names.find(std::string(name) + '\0'));
  header->sh_type = type;
  header->sh_size = data->d_size = bytes.size();
  data->d_buf = const_cast<char*>(bytes.data());
  return elf_ndxscn(section);
}

// libdw trusts the last string of a section to end.
std::string_view whole_strings(std::string_view bytes) {
  return bytes.substr(0, bytes.rfind('\0') + 1);
}

}  // namespace

DwarfFile::DwarfFile(const ElfFile& file, const ElfFile* shared)
    : file_(file),
      info_(file.dwarf_section("info")),
      line_(file.dwarf_section("line")),
      abbrev_(file.dwarf_section("abbrev")),
      str_(file.dwarf_section("str")),
      line_str_(file.dwarf_section("line_str")),
      str_offsets_(file.dwarf_section("str_offsets")),
      addr_(file.dwarf_section("addr")),
      ranges_(file.dwarf_section("ranges")),
      rnglists_(file.dwarf_section("rnglists")),
      types_(file.dwarf_section("types")),
      loc_(file.dwarf_section("loc")),
      loclists_(file.dwarf_section("loclists")) {
  open_stand_in();
  if (shared == nullptr || !dwarf_) return;
  shared_ = std::make_unique<DwarfFile>(*shared, nullptr);
  if (shared_->dwarf_) dwarf_setalt(dwarf_.get(), shared_->dwarf_.get());
}

void DwarfFile::open_stand_in() {
  // Nothing is written. libdw only asks where the descriptor points, to look for .dwo files there.
  Descriptor place(::open(file_.path().c_str(), O_PATH | O_CLOEXEC));
  if (!place) place = Descriptor(::open("/", O_PATH | O_CLOEXEC));
  stand_in_.reset(elf_begin(place.get(), ELF_C_WRITE, nullptr));
  Elf* elf = stand_in_.get();
  Elf64_Ehdr* header = elf64_newehdr(elf);
  if (header == nullptr) return;
  *header = *elf64_getehdr(file_.handle());
  header->e_shstrndx = static_cast<Elf64_Half>(add_section(elf, "", stand_in_names, SHT_STRTAB));

  const std::pair<std::string_view, std::string_view> sections[] = {
      {".debug_info", info_.extent()},
      {".debug_abbrev", abbrev_.all()},
      {".debug_str", whole_strings(str_.all())},
      {".debug_line_str", whole_strings(line_str_.all())},
      {".debug_str_offsets", str_offsets_.all()},
      {".debug_addr", addr_.all()},
      {".debug_ranges", ranges_.all()},
      {".debug_rnglists", rnglists_.all()},
      {".debug_types", types_.all()},
      {".debug_loc", loc_.extent()},
      {".debug_loclists", loclists_.extent()},
      // Only its size is used. Without one, libdw refuses a file from dwz that holds only strings.
      {".debug_line", line_.extent().empty() ? "\0"sv : line_.extent()},
  };
  for (const auto& [name, bytes] : sections) {
    if (!bytes.empty()) add_section(elf, name, bytes, SHT_PROGBITS);
  }
  dwarf_.reset(dwarf_begin_elf(elf, DWARF_C_READ, nullptr));
  elf_cntl(elf, ELF_C_FDDONE);
}

void DwarfFile::unpack_location_lists() {
  loc_.all();
  loclists_.all();
}

std::optional<DwarfFile::Unit> DwarfFile::unit_at(std::uint64_t offset) {
  if (!dwarf_ || info_.unit_at(offset).empty()) return std::nullopt;
  Unit unit{};
  std::size_t header_size = 0;
  if (dwarf_next_unit(dwarf_.get(), offset, &unit.next_offset, &header_size, nullptr, nullptr,
                      nullptr, nullptr, nullptr, nullptr) != 0 ||
      dwarf_offdie(dwarf_.get(), offset + header_size, &unit.root) == nullptr) {
    return std::nullopt;
  }
  return unit;
}

std::optional<Dwarf_Die> DwarfFile::follow(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute reference;
  if (dwarf_attr(&die, attribute, &reference) == nullptr) return std::nullopt;
  switch (dwarf_whatform(&reference)) {
    case DW_FORM_ref_addr:
    case DW_FORM_ref_sig8: info_.all(); break;
    case DW_FORM_GNU_ref_alt:
      if (!shared_) return std::nullopt;
      shared_->info_.all();
      break;
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8: return std::nullopt;  // Into a .debug_sup file, which is not opened.
    default: break;
  }
  Dwarf_Die target;
  if (dwarf_formref_die(&reference, &target) == nullptr) return std::nullopt;
  return target;
}

}  // namespace cairn
