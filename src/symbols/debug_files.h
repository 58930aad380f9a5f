#pragma once

#include <memory>
#include <string>
#include <vector>

#include "symbols/elf_file.h"

namespace cairn {

// Finds the files that hold what was stripped from another. Each search gives null, or a file
// that is proven to belong to the same build.
class DebugFiles {
 public:
  explicit DebugFiles(std::vector<std::string> folders) : folders_(std::move(folders)) {}

  std::unique_ptr<ElfFile> by_build_id(const std::string& build_id) const;
  std::unique_ptr<ElfFile> by_debuglink(const ElfFile& file) const;
  // Asks debuginfod, if the user has set DEBUGINFOD_URLS.
  static std::unique_ptr<ElfFile> from_server(const std::string& build_id);
  // The file into which dwz moved what this debug file shares with others.
  std::unique_ptr<ElfFile> shared_part_of(const ElfFile& file) const;
  // The symbol table that Fedora and its kin pack into .gnu_debugdata.
  static std::unique_ptr<ElfFile> embedded_in(const ElfFile& file);

 private:
  std::vector<std::string> folders_;
};

}  // namespace cairn
