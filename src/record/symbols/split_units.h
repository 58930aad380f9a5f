#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "record/symbols/dwarf_file.h"
#include "record/symbols/name_options.h"

namespace cairn {

// Finds the units that -gsplit-dwarf moved out of a module: in a .dwp package, in a .dwo file, or
// in the object file itself.
//
// libdw links a skeleton to its unit only by opening a plain .dwo file at the path that the
// skeleton names. So each unit is copied into one file in memory, beside a skeleton that names that
// file. Its section headers are rewritten before each time that libdw opens it.
class SplitUnits {
 public:
  // `debug_file` has the skeletons. It and the options must outlive this.
  SplitUnits(const ElfFile& debug_file, std::string module_path, const NameOptions& options);
  SplitUnits(const SplitUnits&) = delete;
  SplitUnits& operator=(const SplitUnits&) = delete;
  ~SplitUnits();

  // The other arguments are the sections .debug_addr and .debug_ranges of the skeleton's file.
  std::optional<Dwarf_Die> unit_of(Dwarf_Die skeleton, std::string_view addresses,
                                   std::string_view ranges);

 private:
  struct Part {
    std::string name;
    std::uint64_t offset;
    std::uint64_t bytes;
  };
  using Parts = std::vector<Part>;
  class Package;

  std::vector<std::string> paths_of_package() const;
  std::vector<std::string> paths_of_unit(Dwarf_Die skeleton) const;
  Parts copy_unit(const ElfFile& file);
  Parts copy_skeleton(Dwarf_Die skeleton, std::uint64_t id);
  std::optional<Dwarf_Die> link(const Parts& skeleton, const Parts& unit);
  Part append(std::string name, std::string_view bytes);
  void write_headers(const Parts& parts);
  void write_at(std::uint64_t offset, std::string_view bytes);

  const ElfFile& debug_file_;
  std::string module_path_;
  const NameOptions& options_;
  Descriptor file_;
  std::uint64_t file_bytes_ = 0;
  bool is_whole_ = true;
  Parts skeletons_sections_;  // Those that all skeletons share.
  std::optional<std::vector<std::unique_ptr<Package>>> packages_;
  std::vector<DwarfHandle> skeletons_;
};

}  // namespace cairn
