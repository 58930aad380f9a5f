#include "record/symbols/module_names.h"

#include <fmt/format.h>

#include <utility>

namespace cairn {

ModuleNames::ModuleNames(std::unique_ptr<ElfFile> file, const std::string& build_id,
                         const NameOptions& options)
    : options_(options),
      search_(options),
      build_id_(file ? file->build_id() : build_id),
      file_(std::move(file)) {}

NameSource ModuleNames::best_source() {
  find_local_debug_file();
  if (file_with_dwarf() != nullptr) return NameSource::debug_info;
  for (const ElfFile* file : {file_.get(), debug_file_.get()}) {
    if (file != nullptr && file->section_of_type(SHT_SYMTAB) != nullptr) {
      return NameSource::symbol_table;
    }
  }
  return file_ ? NameSource::exported_symbols : NameSource::missing_file;
}

SymbolTable& ModuleNames::symbols() {
  if (!symbols_) open_tables();
  return *symbols_;
}

DwarfIndex* ModuleNames::dwarf() {
  if (!symbols_) open_tables();
  return dwarf_ ? &*dwarf_ : nullptr;
}

std::vector<Place> ModuleNames::places_at(std::uint64_t address) {
  const std::string_view symbol = symbols().function_at(address);
  auto places = dwarf_ ? dwarf_->places_at(address, symbol) : std::vector<Place>{{symbol}};
  if (places.size() == 1 && places[0].function.empty() && places[0].file.empty()) return {};
  return places;
}

// gold drops the local symbols of what it folds, and lld the debug information.
bool ModuleNames::is_folded(std::uint64_t address) {
  return symbols().is_folded(address) || (dwarf_ && dwarf_->is_shared(address));
}

std::string ModuleNames::problem() const {
  if (!symbols_) return {};
  for (const ElfFile* file : {file_.get(), debug_file_.get(), shared_debug_file_.get()}) {
    if (file == nullptr || !file->is_damaged()) continue;
    const bool is_own = file == file_.get() || file->path().empty();
    return fmt::format("{} is damaged or cut short", is_own ? "the file" : file->path());
  }
  if (!search_.problem().empty()) return search_.problem();
  if (symbols_->lacks_a_table()) return "a symbol table is damaged or compressed";
  return dwarf_ ? dwarf_->problem() : "";
}

bool ModuleNames::was_overwritten() const {
  for (const ElfFile* file : {file_.get(), debug_file_.get(), shared_debug_file_.get()}) {
    if (file != nullptr && file->was_overwritten()) return true;
  }
  return false;
}

void ModuleNames::find_local_debug_file() {
  if (std::exchange(searched_, true) || file_with_dwarf() != nullptr) return;
  debug_file_ = search_.by_build_id(build_id_);
  if (!debug_file_ && file_) debug_file_ = search_.by_debuglink(*file_);
  if (!debug_file_ && file_) debug_file_ = search_.embedded_in(*file_);
}

void ModuleNames::open_tables() {
  find_local_debug_file();
  // Only now, so that nothing is downloaded for a module that is in no stack.
  if (file_with_dwarf() == nullptr) {
    if (auto fetched = search_.from_server(build_id_)) debug_file_ = std::move(fetched);
  }
  // A file that was passed over is no loss when a better one was found.
  if (file_with_dwarf() != nullptr) search_.forget_problems();

  std::vector<const ElfFile*> files = {file_.get(), debug_file_.get()};
  std::erase(files, nullptr);
  symbols_.emplace(files, options_);
  if (const ElfFile* file = file_with_dwarf(); file != nullptr && options_.lines) {
    shared_debug_file_ = search_.shared_part_of(*file);
    dwarf_.emplace(*file, shared_debug_file_.get(), options_, file_ ? file_->path() : "");
  }
}

const ElfFile* ModuleNames::file_with_dwarf() const {
  for (const ElfFile* file : {file_.get(), debug_file_.get()}) {
    if (file != nullptr && file->dwarf_section("info") != nullptr) return file;
  }
  return nullptr;
}

}  // namespace cairn
