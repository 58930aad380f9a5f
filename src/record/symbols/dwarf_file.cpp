#include "record/symbols/dwarf_file.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>

#include "record/symbols/byte_reader.h"
#include "record/symbols/split_units.h"

namespace cairn {
namespace {

bool is_compressed(const ElfFile::Section& section) {
  return (section.header.sh_flags & SHF_COMPRESSED) != 0 || section.name.starts_with(".zdebug_");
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
  if (shared != nullptr) shared_ = std::make_unique<DwarfFile>(*shared, nullptr);
  if (shared_ && !shared_->dwarf_) {
    problem_ = fmt::format("{}: {}", shared->path(), shared_->problem());
    shared_.reset();
  }
  if (can_be_read_in_place()) dwarf_.reset(dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr));
  if (!dwarf_) open_image();
  if (dwarf_ && shared_) dwarf_setalt(dwarf_.get(), shared_->dwarf_.get());
}

bool DwarfFile::can_be_read_in_place() {
  if (std::ranges::any_of(file_.sections(), is_compressed)) return false;
  // libdw would look for the missing file itself, and take one from another build.
  if (!shared_ && (file_.section(".gnu_debugaltlink") || file_.section(".debug_sup"))) return false;
  const auto ends = [](std::string_view text) { return text.empty() || text.back() == '\0'; };
  return ends(str_.all()) && ends(line_str_.all());
}

void DwarfFile::open_image() {
  const DwarfImage::Part parts[] = {
      {".debug_info", &info_},
      {".debug_line", &line_},
      {".debug_abbrev", &abbrev_},
      {".debug_str", &str_, true},
      {".debug_line_str", &line_str_, true},
      {".debug_str_offsets", &str_offsets_},
      {".debug_addr", &addr_},
      {".debug_ranges", &ranges_},
      {".debug_rnglists", &rnglists_},
      {".debug_types", &types_},
      {".debug_loc", &loc_},
      {".debug_loclists", &loclists_},
  };
  Elf* elf = image_.emplace(file_, parts).handle();
  if (elf == nullptr) {
    problem_ = "there is no memory to unpack it into";
    return;
  }
  for (SectionData* data : {&abbrev_, &str_offsets_, &addr_, &ranges_, &rnglists_, &types_}) {
    data->all();
  }
  dwarf_.reset(dwarf_begin_elf(elf, DWARF_C_READ, nullptr));
  if (!dwarf_) problem_ = fmt::format("libdw says: {}", dwarf_errmsg(-1));
}

void DwarfFile::unpack_location_lists() {
  loc_.all();
  loclists_.all();
}

std::optional<DwarfFile::Unit> DwarfFile::unit_at(std::uint64_t offset) {
  if (!dwarf_ || offset == info_.size()) return std::nullopt;
  Unit unit{};
  std::size_t header_size = 0;
  if (info_.unit_at(offset).empty() ||
      dwarf_next_unit(dwarf_.get(), offset, &unit.next_offset, &header_size, nullptr, nullptr,
                      nullptr, nullptr, nullptr, nullptr) != 0 ||
      dwarf_offdie(dwarf_.get(), offset + header_size, &unit.root) == nullptr ||
      dwarf_tag(&unit.root) == DW_TAG_invalid) {
    note_damage("a compilation unit");
    return std::nullopt;
  }
  return unit;
}

Dwarf_Die DwarfFile::full_unit_of(Dwarf_Die root, SplitUnits& split_units) {
  std::uint8_t type = 0;
  if (dwarf_cu_info(root.cu, nullptr, &type, nullptr, nullptr, nullptr, nullptr, nullptr) != 0) {
    note_damage("a compilation unit");
  }
  if (type != DW_UT_skeleton) return root;
  const std::optional<Dwarf_Die> split = split_units.unit_of(root, addr_.all(), ranges_.all());
  if (!split && problem_.empty()) {
    std::string_view name = text_attribute(root, DW_AT_dwo_name);
    if (name.empty()) name = text_attribute(root, DW_AT_GNU_dwo_name);
    problem_ = fmt::format(
        "it was built with -gsplit-dwarf, and {} is missing, unreadable or from another build; "
        "keep the .dwo files or a .dwp beside it, where the compiler wrote them, or under "
        "--debug-dir",
        name);
  }
  return split.value_or(root);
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
    case DW_FORM_ref_sup4: return follow_to_shared(reference, 4);
    case DW_FORM_ref_sup8: return follow_to_shared(reference, 8);
    default: break;
  }
  Dwarf_Die target;
  if (dwarf_formref_die(&reference, &target) != nullptr) return target;
  note_damage("a reference between entries");
  return std::nullopt;
}

// Older versions of libdw look these references up in the wrong file.
std::optional<Dwarf_Die> DwarfFile::follow_to_shared(Dwarf_Attribute reference,
                                                     std::size_t offset_size) {
  if (!shared_) return std::nullopt;
  shared_->info_.all();
  // libdw hands out an attribute only if its value lies within the unit.
  ByteReader value(std::string_view(reinterpret_cast<const char*>(reference.valp), offset_size));
  Dwarf_Die target;
  if (dwarf_offdie(shared_->dwarf_.get(), value.number(offset_size), &target)) return target;
  note_damage("a reference between entries");
  return std::nullopt;
}

std::string_view DwarfFile::text(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  if (dwarf_attr(&die, attribute, &found) == nullptr) return {};
  if (const char* text = dwarf_formstring(&found)) return text;
  note_damage("a string");
  return {};
}

void DwarfFile::note_damage(std::string_view what) {
  if (problem_.empty()) problem_ = fmt::format("{} is damaged or missing", what);
}

// A section that failed explains whatever else did.
std::string DwarfFile::problem() const {
  for (const SectionData* data : {&info_, &line_, &abbrev_, &str_, &line_str_, &str_offsets_,
                                  &addr_, &ranges_, &rnglists_, &types_, &loc_, &loclists_}) {
    if (!data->problem().empty()) return data->problem();
  }
  if (const std::string shared = shared_ ? shared_->problem() : ""; !shared.empty()) {
    return fmt::format("{}: {}", shared_->file_.path(), shared);
  }
  return problem_;
}

}  // namespace cairn
