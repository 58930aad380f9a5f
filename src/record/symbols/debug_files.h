#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "record/symbols/debuginfod.h"
#include "record/symbols/elf_file.h"
#include "record/symbols/name_options.h"

namespace cairn {

// Finds the files that hold what was stripped from another. Each search gives null, or a file
// that is proven to belong to the same build.
class DebugFiles {
 public:
  // The options must outlive this.
  explicit DebugFiles(const NameOptions& options) : options_(options) {}

  std::unique_ptr<ElfFile> by_build_id(const std::string& build_id);
  std::unique_ptr<ElfFile> by_debuglink(const ElfFile& file);
  // Asks debuginfod, if the user has set DEBUGINFOD_URLS.
  std::unique_ptr<ElfFile> from_server(const std::string& build_id,
                                       BuildPart part = BuildPart::debug_file);
  // The file into which dwz moved what this debug file shares with others.
  std::unique_ptr<ElfFile> shared_part_of(const ElfFile& file);
  // The symbol table that Fedora and its kin pack into .gnu_debugdata.
  std::unique_ptr<ElfFile> embedded_in(const ElfFile& file);

  // Why the last file that was there, or should have been, could not be used. Empty if none.
  const std::string& problem() const { return problem_; }
  // Why debuginfod gave no answer. Empty if it did, or was not asked.
  const std::string& server_problem() const { return server_problem_; }
  void forget_problems();

 private:
  std::unique_ptr<ElfFile> open(const std::string& path);
  std::unique_ptr<ElfFile> open_build(const std::string& path, const std::string& build_id);
  std::unique_ptr<ElfFile> by_altlink(const ElfFile& file, std::string_view link);
  std::unique_ptr<ElfFile> by_supplement_link(const ElfFile& file);

  const NameOptions& options_;
  std::string problem_;
  std::string server_problem_;
};

}  // namespace cairn
