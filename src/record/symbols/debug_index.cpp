#include "record/symbols/debug_index.h"

#include <set>
#include <utility>

#include "base/error.h"

namespace cairn {

namespace fs = std::filesystem;

DebugIndex::DebugIndex(std::vector<std::string> folders) : unsearched_(std::move(folders)) {
  for (std::string& folder : unsearched_) {
    std::error_code error;
    const fs::directory_iterator first(folder, error);
    if (error) throw Error("--debug-dir={}: {}", folder, error.message());
    folder = fs::absolute(folder);
  }
}

void DebugIndex::search() {
  // Not a recursive iterator, which gives up at the first folder that vanishes.
  std::set<fs::path> searched;  // Links to folders may go in circles.
  while (!unsearched_.empty()) {
    const std::string folder = std::move(unsearched_.back());
    unsearched_.pop_back();
    std::error_code error;
    if (!searched.insert(fs::canonical(folder, error)).second) continue;
    for (fs::directory_iterator next(folder, error); next != fs::directory_iterator();
         next.increment(error)) {
      if (next->is_directory(error)) {
        unsearched_.push_back(next->path());
      } else {
        add(next->path());
      }
    }
  }
}

void DebugIndex::add(const fs::path& path) {
  const std::unique_ptr<ElfFile> file = ElfFile::open(path);
  if (!file) return;
  paths_by_name_.emplace(path.filename(), path);
  if (file->dwarf_section("cu_index") != nullptr) packages_.push_back(path);
  if (file->build_id().empty()) return;
  Build& build = builds_[file->build_id()];
  if (file->has_code() && (build.code.empty() || !file->is_damaged())) build.code = path;
  const int rank = (file->dwarf_section("info") != nullptr ? 4 : 0) +
                   (file->section_of_type(SHT_SYMTAB) != nullptr ? 2 : 0);
  if (const int whole = file->is_damaged() ? 0 : 1; rank != 0 && rank + whole > build.debug_rank) {
    build.debug_file = path;
    build.debug_rank = rank + whole;
  }
}

std::unique_ptr<ElfFile> DebugIndex::debug_file_of(const std::string& build_id) {
  search();
  auto file = ElfFile::open(builds_[build_id].debug_file);
  return file && file->build_id() == build_id ? std::move(file) : nullptr;
}

std::unique_ptr<ElfFile> DebugIndex::code_of(const std::string& build_id) {
  search();
  auto file = ElfFile::open(builds_[build_id].code);
  return file && file->build_id() == build_id ? std::move(file) : nullptr;
}

std::vector<std::string> DebugIndex::files_named(const std::string& name) {
  search();
  std::vector<std::string> paths;
  for (auto [next, end] = paths_by_name_.equal_range(name); next != end; ++next) {
    paths.push_back(next->second);
  }
  return paths;
}

const std::vector<std::string>& DebugIndex::dwarf_packages() {
  search();
  return packages_;
}

}  // namespace cairn
