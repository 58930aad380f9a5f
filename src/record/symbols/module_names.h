#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "record/symbols/debug_files.h"
#include "record/symbols/dwarf_index.h"
#include "record/symbols/elf_file.h"
#include "record/symbols/name_options.h"
#include "record/symbols/place.h"
#include "record/symbols/symbol_table.h"

namespace cairn {

// Every source of names for one build of one module. Nothing is read until it is needed.
class ModuleNames {
 public:
  // `file` is null if that build is gone. The options must outlive this.
  ModuleNames(std::unique_ptr<ElfFile> file, const std::string& build_id,
              const NameOptions& options);

  const ElfFile* file() const { return file_.get(); }
  NameSource best_source();
  // For an address in the file. Innermost first; empty if nothing is known.
  std::vector<Place> places_at(std::uint64_t address);
  // Whether the code there serves several functions, as after identical code folding.
  bool is_folded(std::uint64_t address);
  SymbolTable& symbols();
  DwarfIndex* dwarf();  // Null if there is none.
  // Why names that the module has could not be read, of those asked for so far. Empty if all could.
  std::string problem() const;
  const std::string& server_problem() const { return search_.server_problem(); }
  // If so, nothing else may be called.
  bool was_overwritten() const;

 private:
  void find_local_debug_file();
  void open_tables();
  const ElfFile* file_with_dwarf() const;

  const NameOptions& options_;
  DebugFiles search_;
  std::string build_id_;
  std::unique_ptr<ElfFile> file_;
  std::unique_ptr<ElfFile> debug_file_;
  std::unique_ptr<ElfFile> shared_debug_file_;
  bool searched_ = false;
  std::optional<SymbolTable> symbols_;
  std::optional<DwarfIndex> dwarf_;
};

}  // namespace cairn
