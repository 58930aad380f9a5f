#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "record/symbols/elf_file.h"

namespace cairn {

// Every ELF file under the folders of --debug-dir, whatever its name. They are searched once, when
// the first is asked for.
class DebugIndex {
 public:
  // Throws an Error if one is no folder that can be read.
  explicit DebugIndex(std::vector<std::string> folders);

  // The file of that build that has most for naming; or else one with its code. Null if none has.
  std::unique_ptr<ElfFile> debug_file_of(const std::string& build_id);
  std::unique_ptr<ElfFile> code_of(const std::string& build_id);
  // The paths of the files that have this name.
  std::vector<std::string> files_named(const std::string& name);
  const std::vector<std::string>& dwarf_packages();

 private:
  struct Build {
    std::string debug_file;
    int debug_rank = 0;
    std::string code;
  };

  void search();
  void add(const std::filesystem::path& path);

  std::vector<std::string> unsearched_;
  std::map<std::string, Build> builds_;
  std::multimap<std::string, std::string> paths_by_name_;
  std::vector<std::string> packages_;
};

}  // namespace cairn
