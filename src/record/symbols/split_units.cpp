#include "record/symbols/split_units.h"

#include <dwarf.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <array>
#include <cstring>
#include <filesystem>

#include "record/symbols/byte_reader.h"
#include "record/symbols/debug_index.h"
#include "record/symbols/dwarf_entries.h"

namespace cairn {
namespace {

constexpr std::uint64_t kHeadersBytes = 4096;

// A unit's sections, by their numbers in a package's index. Version 2 of that has "loc" for 5, and
// no 8 that matters here.
constexpr std::array<std::string_view, 9> kUnitSections = {
    "", "info", "", "abbrev", "line", "loclists", "str_offsets", "", "rnglists"};

std::string split_name(std::string_view section) { return fmt::format("{}.dwo", section); }

template <class Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

// A .dwp file. DWARF 5 describes its index in section 7.3.5.
class SplitUnits::Package {
 public:
  explicit Package(std::unique_ptr<ElfFile> file)
      : file_(std::move(file)), index_(file_->dwarf_section("cu_index")) {
    ByteReader reader(index_.all());
    version_ = reader.number(4) & 0xffff;
    columns_ = reader.number(4);
    units_ = reader.number(4);
    const std::uint64_t slots = reader.number(4);
    ByteReader ids(reader.take(slots * 8));
    for (std::uint64_t slot = 0; slot < slots && !reader.failed(); ++slot) {
      const std::uint64_t id = ids.number(8);
      if (const std::uint64_t row = reader.number(4)) rows_[id] = row;
    }
    table_ = reader.rest();
  }

  // Empty if it has no such unit.
  Parts copy_unit(std::uint64_t id, SplitUnits& into) {
    const auto row = rows_.find(id);
    if (row == rows_.end() || row->second > units_ || columns_ > kUnitSections.size()) return {};
    if (!strings_) strings_ = into.append(".debug_str.dwo", section("str"));
    Parts parts = {*strings_};
    for (std::uint64_t column = 0; column < columns_; ++column) {
      const auto cell = [&](std::uint64_t at) {
        return ByteReader(table_, (at * columns_ + column) * 4).number(4);
      };
      if (cell(0) >= kUnitSections.size() || (version_ == 2 && cell(0) == 8)) continue;
      const std::string_view name = version_ == 2 && cell(0) == 5 ? "loc" : kUnitSections[cell(0)];
      if (name.empty()) continue;
      parts.push_back(into.append(
          ".debug_" + split_name(name),
          ByteReader(section(name), cell(row->second)).take(cell(units_ + row->second))));
    }
    return parts;
  }

 private:
  std::string_view section(std::string_view name) {
    return sections_.try_emplace(name, file_->dwarf_section(split_name(name))).first->second.all();
  }

  std::unique_ptr<ElfFile> file_;
  SectionData index_;
  std::uint64_t version_ = 0;
  std::uint64_t columns_ = 0;
  std::uint64_t units_ = 0;
  std::map<std::uint64_t, std::uint64_t> rows_;  // By the unit's id. They count from 1.
  std::string_view table_;  // A row of sections' numbers, the units' offsets, and their sizes.
  std::map<std::string_view, SectionData> sections_;
  std::optional<Part> strings_;
};

SplitUnits::SplitUnits(const ElfFile& debug_file, std::string module_path,
                       const NameOptions& options)
    : debug_file_(debug_file), module_path_(std::move(module_path)), options_(options) {}

SplitUnits::~SplitUnits() = default;

std::optional<Dwarf_Die> SplitUnits::unit_of(Dwarf_Die skeleton, std::string_view addresses,
                                             std::string_view ranges) {
  std::uint64_t id = 0;
  if (dwarf_cu_info(skeleton.cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr) != 0) {
    return std::nullopt;
  }
  if (!packages_) {
    file_ = Descriptor(::memfd_create("cairn-split-dwarf", MFD_CLOEXEC));
    file_bytes_ = kHeadersBytes;
    skeletons_sections_ = {append(".debug_addr", addresses), append(".debug_ranges", ranges)};
    packages_.emplace();
    for (const std::string& path : paths_of_package()) {
      if (auto file = ElfFile::open(path))
        packages_->push_back(std::make_unique<Package>(std::move(file)));
    }
  }
  const Parts copy = copy_skeleton(skeleton, id);
  for (const auto& package : *packages_) {
    if (const auto unit = link(copy, package->copy_unit(id, *this))) return unit;
  }
  for (const std::string& path : paths_of_unit(skeleton)) {
    const auto file = ElfFile::open(path);
    if (const auto unit = file ? link(copy, copy_unit(*file)) : std::nullopt) return unit;
  }
  return std::nullopt;
}

std::vector<std::string> SplitUnits::paths_of_package() const {
  std::vector<std::string> paths = {module_path_ + ".dwp"};
  if (debug_file_.path() != module_path_) paths.push_back(debug_file_.path() + ".dwp");
  if (options_.debug_index)
    std::ranges::copy(options_.debug_index->dwarf_packages(), std::back_inserter(paths));
  return paths;
}

std::vector<std::string> SplitUnits::paths_of_unit(Dwarf_Die skeleton) const {
  namespace fs = std::filesystem;
  fs::path name = text_attribute(skeleton, DW_AT_dwo_name);
  if (name.empty()) name = text_attribute(skeleton, DW_AT_GNU_dwo_name);
  std::error_code is_gone;
  const fs::path home = fs::weakly_canonical(debug_file_.path(), is_gone).parent_path();
  std::vector<std::string> paths = {
      home / name, home / text_attribute(skeleton, DW_AT_comp_dir) / name, home / name.filename(),
      fs::path(module_path_).parent_path() / name.filename()};
  if (options_.debug_index) {
    std::ranges::copy(options_.debug_index->files_named(name.filename()),
                      std::back_inserter(paths));
  }
  return paths;
}

SplitUnits::Parts SplitUnits::copy_unit(const ElfFile& file) {
  Parts parts;
  const auto copy = [&](std::string_view name) {
    // With type units there are several sections of one name. The compilation unit's is the last.
    const ElfFile::Section* last = file.dwarf_section(split_name(name));
    if (last == nullptr) return;
    for (const ElfFile::Section& section : file.sections()) {
      if (section.name == last->name && (section.header.sh_flags & SHF_GROUP) == 0) last = &section;
    }
    parts.push_back(append(".debug_" + split_name(name), SectionData(last).all()));
  };
  for (const std::string_view name : kUnitSections) copy(name);
  for (const std::string_view name : {"str", "loc", "types"}) copy(name);
  return parts;
}

// In the form of DWARF 4, which libdw links to a unit of any version.
SplitUnits::Parts SplitUnits::copy_skeleton(Dwarf_Die skeleton, std::uint64_t id) {
  const auto base = [&](unsigned standard, unsigned gnu) {
    return static_cast<std::uint32_t>(
        number_attribute(skeleton, standard).value_or(number_attribute(skeleton, gnu).value_or(0)));
  };
  Dwarf_Addr low = 0;
  if (dwarf_lowpc(&skeleton, &low) != 0) low = 0;
  const std::string path = fmt::format("/proc/self/fd/{}", file_.get());
  std::string abbreviation = {1, DW_TAG_compile_unit, DW_CHILDREN_no};
  std::string unit = {4, 0, 0, 0, 0, 0, 8, 1};  // The version, the abbreviations, the address size.
  const auto add = [&](unsigned attribute, char form, std::string_view value) {
    if (attribute >= 128) abbreviation += static_cast<char>(attribute % 128 + 128);
    abbreviation += {static_cast<char>(attribute >= 128 ? attribute / 128 : attribute), form};
    unit += value;
  };
  add(DW_AT_GNU_dwo_name, DW_FORM_string, {path.c_str(), path.size() + 1});
  add(DW_AT_GNU_dwo_id, DW_FORM_data8, bytes_of(id));
  add(DW_AT_low_pc, DW_FORM_addr, bytes_of(low));
  add(DW_AT_GNU_addr_base, DW_FORM_sec_offset,
      bytes_of(base(DW_AT_addr_base, DW_AT_GNU_addr_base)));
  add(DW_AT_GNU_ranges_base, DW_FORM_sec_offset,
      bytes_of(base(DW_AT_GNU_ranges_base, DW_AT_GNU_ranges_base)));
  abbreviation.append(3, '\0');
  unit.insert(0, bytes_of(static_cast<std::uint32_t>(unit.size())));

  Parts parts = skeletons_sections_;
  parts.push_back(append(".debug_abbrev", abbreviation));
  parts.push_back(append(".debug_info", unit));
  return parts;
}

// Nothing if the unit is damaged, or has another id.
std::optional<Dwarf_Die> SplitUnits::link(const Parts& skeleton, const Parts& unit) {
  if (unit.empty()) return std::nullopt;
  write_headers(skeleton);
  DwarfHandle dwarf(is_whole_ ? dwarf_begin(file_.get(), DWARF_C_READ) : nullptr);
  write_headers(unit);
  Dwarf_CU* root = nullptr;
  Dwarf_Die split{};
  if (!dwarf || !is_whole_ ||
      dwarf_get_units(dwarf.get(), nullptr, &root, nullptr, nullptr, nullptr, &split) != 0 ||
      split.addr == nullptr) {
    return std::nullopt;
  }
  skeletons_.push_back(std::move(dwarf));
  return split;
}

SplitUnits::Part SplitUnits::append(std::string name, std::string_view bytes) {
  write_at(file_bytes_, bytes);
  // The gap has a zero, since older versions of libdw trust the last string of a section to end.
  const std::uint64_t offset = std::exchange(file_bytes_, (file_bytes_ + bytes.size() + 8) / 8 * 8);
  write_at(offset + bytes.size(), bytes_of('\0'));
  return {std::move(name), offset, bytes.size()};
}

void SplitUnits::write_headers(const Parts& parts) {
  std::vector<Elf64_Shdr> headers(1);
  std::string names(1, '\0');
  const auto add = [&](const Part& part, Elf64_Word type) {
    headers.push_back({.sh_name = static_cast<Elf64_Word>(names.size()),
                       .sh_type = type,
                       .sh_offset = part.offset,
                       .sh_size = part.bytes,
                       .sh_addralign = 1});
    names.append(part.name).push_back('\0');
  };
  for (const Part& part : parts) {
    if (part.bytes != 0) add(part, SHT_PROGBITS);
  }
  add({".shstrtab", kHeadersBytes / 2, kHeadersBytes / 2}, SHT_STRTAB);
  names.resize(kHeadersBytes / 2);
  write_at(0, bytes_of(header_for_sections(debug_file_, headers.size())));
  write_at(sizeof(Elf64_Ehdr),
           {reinterpret_cast<const char*>(headers.data()), headers.size() * sizeof(Elf64_Shdr)});
  write_at(kHeadersBytes / 2, names);
}

void SplitUnits::write_at(std::uint64_t offset, std::string_view bytes) {
  while (is_whole_ && !bytes.empty()) {
    const ssize_t written =
        ::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    is_whole_ = written > 0;
    if (!is_whole_) return;
    bytes.remove_prefix(static_cast<std::size_t>(written));
    offset += static_cast<std::uint64_t>(written);
  }
}

}  // namespace cairn
