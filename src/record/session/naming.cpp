#include "record/session/naming.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/known_code.h"
#include "analysis/malloc_arenas.h"
#include "analysis/runtime_sites.h"
#include "analysis/shared_holdings.h"
#include "analysis/stack_rewriting.h"
#include "record/scan/finish_scans.h"
#include "record/symbols/debug_index.h"
#include "record/symbols/module_names.h"
#include "record/types/site_types.h"

namespace cairn {
namespace {

// Empty if there is no file that could be mistaken for the module's.
std::string why_unusable(const Profile& profile, const Module& module, const NameOptions& options) {
  const std::string name(file_name_of(module.path));
  if (module.build_id.empty()) {
    return fmt::format(
        "{} has no build id, so no file can be proven to be the same; link it with "
        "-Wl,--build-id",
        name);
  }
  std::vector<std::string> paths;
  for (const char* suffix : {"", ".debug", ".dbg"}) {
    if (!options.debug_index) break;
    std::ranges::copy(options.debug_index->files_named(name + suffix), std::back_inserter(paths));
  }
  if (!options.sysroot.empty() || !is_system_module(module.path))
    paths.push_back(options.sysroot + module.path);
  for (const std::string& path : paths) {
    const auto file = ElfFile::open(path);
    if (!file || file->build_id() == module.build_id) continue;
    if (file->machine() != profile.elf_machine) {
      return fmt::format("{} is for another processor than the {} that was recorded", path, name);
    }
    return fmt::format("{} is another build: its build id is {}, and that of the recorded {} is {}",
                       path, file->build_id().empty() ? "missing" : file->build_id(), name,
                       module.build_id);
  }
  return "";
}

std::string lack_of_code_of(const Module& module) {
  return fmt::format(
      "blocks from {} have no types, since its machine code was not found; run cairn symbolize "
      "with that file under --debug-dir",
      module.path);
}

}  // namespace

void name_recording(Profile& profile, Symbolizer& symbolizer) {
  remove_stand_ins(profile);
  symbolizer.name_frames(profile);
  if (profile.subject == Subject::heap_blocks) {
    strip_allocator_frames(profile);
    mark_runtime_sites(profile);
    type_sites(profile, symbolizer);
    type_scanned_sites(profile);
  }
  if (profile.subject == Subject::pages) label_malloc_arenas(profile);
  add_stand_ins(profile);
}

LaterNames name_again(Profile& profile, const NameOptions& options) {
  Symbolizer symbolizer(options);
  LaterNames result;
  std::set<ModuleId> used;
  for (const Frame& frame : profile.frames) used.insert(frame.module);
  used.erase(ModuleId::none);
  std::set<ModuleId> renamed;
  for (const ModuleId id : used) {
    const Module& module = profile.modules[id];
    ModuleNames& names = symbolizer.names_of(module);
    names.symbols();  // This asks debuginfod.
    const auto is_about_it = [&](const std::string& warning) {
      return warning.starts_with(unreadable_debug_info_of(module)) ||
             (names.file() != nullptr && warning == lack_of_code_of(module));
    };
    const bool was_impaired = std::ranges::any_of(profile.warnings, is_about_it);
    if (names.best_source() > std::max(module.names, NameSource::missing_file) ||
        (was_impaired && names.best_source() == module.names)) {
      renamed.insert(id);
      std::erase_if(profile.warnings, is_about_it);
      if (names.file() == nullptr && profile.subject == Subject::heap_blocks &&
          !is_system_module(module.path) &&
          std::ranges::count(profile.warnings, lack_of_code_of(module)) == 0) {
        profile.warnings.push_back(lack_of_code_of(module));
      }
    } else if (module.names != NameSource::debug_info) {
      const std::string reason = why_unusable(profile, module, options);
      if (!reason.empty()) result.reasons.push_back(reason);
    }
  }
  result.gained = {renamed.begin(), renamed.end()};
  if (renamed.empty()) return result;
  for (Frame& frame : profile.frames) {
    if (renamed.contains(frame.module)) frame.locations.clear();
  }
  name_recording(profile, symbolizer);
  // Sites that only their types told apart may now be alike.
  restack_sites(profile, [](StackId stack) { return stack; });
  return result;
}

}  // namespace cairn
