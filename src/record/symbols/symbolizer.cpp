#include "record/symbols/symbolizer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <tuple>

#include "base/descriptor.h"
#include "record/symbols/debug_index.h"
#include "record/symbols/module_names.h"

namespace cairn {
namespace {

// Null if the path now holds another build.
std::unique_ptr<ElfFile> open_module_at(const std::string& path, const Module& module) {
  auto file = module.path == "[vdso]" ? ElfFile::own_vdso() : ElfFile::open(path);
  if (file && !module.build_id.empty() && file->build_id() != module.build_id) return nullptr;
  return file;
}

// A link in a copy of a file system leads to a place in that copy.
std::string path_in_root(const std::string& root, const std::string& path) {
  if (root.empty()) return path;
  const Descriptor folder(::open(root.c_str(), O_PATH | O_CLOEXEC));
  const open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
  const Descriptor file(
      static_cast<int>(::syscall(SYS_openat2, folder.get(), path.c_str(), &how, sizeof how)));
  std::error_code error;  // Also before Linux 5.6, which lacks that call.
  const auto real =
      std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file.get()), error);
  return error ? root + path : real.string();
}

std::unique_ptr<ElfFile> open_module(const Module& module, const NameOptions& options) {
  if (options.is_later && module.build_id.empty()) return nullptr;
  std::unique_ptr<ElfFile> file;
  if (options.paths_in_process) {
    for (const std::string& path : options.paths_in_process(module.path)) {
      if (!file) file = open_module_at(path, module);
    }
    if (file || (options.is_in_other_root && module.build_id.empty())) return file;
  }
  file = open_module_at(path_in_root(options.sysroot, module.path), module);
  if (file || module.build_id.empty()) return file;
  if (!options.sysroot.empty()) file = open_module_at(module.path, module);
  if (!file && options.debug_index) file = options.debug_index->code_of(module.build_id);
  if (!file && options.is_later) {
    file = DebugFiles(options).from_server(module.build_id, BuildPart::code);
  }
  return file;
}

void fill_locations(Profile& profile, Frame& frame, ModuleNames& names) {
  const auto places = names.places_at(frame.address - profile.modules[frame.module].load_bias);
  frame.locations.reserve(places.size());
  for (const Place& place : places) {
    frame.locations.push_back(
        {profile.strings.intern(place.function), profile.strings.intern(place.file), place.line});
  }
}

bool needs_name(const Frame& frame) {
  return frame.locations.empty() && frame.module != ModuleId::none;
}

// A module's first problem stands for any that come later.
void warn_once(Profile& profile, const std::string& subject, const std::string& cause) {
  const auto is_known = [&](const std::string& warning) { return warning.starts_with(subject); };
  if (!cause.empty() && std::ranges::none_of(profile.warnings, is_known)) {
    profile.warnings.push_back(subject + cause);
  }
}

}  // namespace

std::string unreadable_debug_info_of(const Module& module) {
  return fmt::format(
      "the debug information of {} cannot be read in full, so names, lines or inlined calls may be "
      "missing: ",
      module.path);
}

class Symbolizer::Modules {
 public:
  explicit Modules(NameOptions options) : options_(std::move(options)) {}

  void hold(const Module& module) {
    std::shared_ptr<ModuleNames>& names = loaded_[key_of(module)];
    const bool is_held = names && names->file() != nullptr;
    if (!module.build_id.empty()) {
      if (!is_held) names = make(open_module(module, options_), module);
      return;
    }
    auto file = open_module(module, options_);
    if (!names) {
      names = share_or_make(std::move(file), module);
    } else if (is_held && file && !file->is_same_file(*names->file())) {
      names = make(nullptr, module);  // Two builds that frames cannot tell apart.
    }
  }

  ModuleNames& names_of(const Module& module) {
    std::shared_ptr<ModuleNames>& names = loaded_[key_of(module)];
    if (!names) hold(module);
    if (names->was_overwritten()) {
      names = make(module.build_id.empty() ? nullptr : open_module(module, options_), module);
    }
    return *names;
  }

  const ModuleNames* find(const Module& module) const {
    const auto found = loaded_.find(key_of(module));
    return found != loaded_.end() ? found->second.get() : nullptr;
  }

 private:
  // Without a build id, only the address tells two builds at one path apart.
  using Key = std::tuple<std::string, std::string, std::uint64_t>;
  static Key key_of(const Module& module) {
    return {module.path, module.build_id, module.build_id.empty() ? module.load_bias : 0};
  }

  std::shared_ptr<ModuleNames> make(std::unique_ptr<ElfFile> file, const Module& module) const {
    return std::make_shared<ModuleNames>(std::move(file), module.build_id, options_);
  }

  std::shared_ptr<ModuleNames> share_or_make(std::unique_ptr<ElfFile> file, const Module& module) {
    if (!file) return make(nullptr, module);
    std::shared_ptr<ModuleNames>& latest = latest_at_path_[module.path];
    if (!latest || !latest->file()->is_same_file(*file)) latest = make(std::move(file), module);
    return latest;
  }

  NameOptions options_;
  std::map<Key, std::shared_ptr<ModuleNames>> loaded_;
  std::map<std::string, std::shared_ptr<ModuleNames>> latest_at_path_;
};

Symbolizer::Symbolizer(NameOptions options)
    : modules_(std::make_unique<Modules>(std::move(options))) {}
Symbolizer::Symbolizer(Symbolizer&&) noexcept = default;
Symbolizer& Symbolizer::operator=(Symbolizer&&) noexcept = default;
Symbolizer::~Symbolizer() = default;

void Symbolizer::hold(const Module& module) { modules_->hold(module); }

ModuleNames& Symbolizer::names_of(const Module& module) { return modules_->names_of(module); }

void Symbolizer::name_frame(Profile& profile, FrameId id) {
  Frame& frame = profile.frames[id];
  if (!needs_name(frame)) return;
  fill_locations(profile, frame, modules_->names_of(profile.modules[frame.module]));
}

void Symbolizer::name_frames(Profile& profile) {
  Table<ModuleId, std::vector<FrameId>> unnamed(profile.modules.size());
  for (const FrameId id : profile.frames.ids()) {
    if (needs_name(profile.frames[id])) unnamed[profile.frames[id].module].push_back(id);
  }
  for (const ModuleId module_id : profile.modules.ids()) {
    if (module_id == ModuleId::none) continue;
    Module& module = profile.modules[module_id];
    ModuleNames& names = modules_->names_of(module);
    for (const FrameId id : unnamed[module_id]) fill_locations(profile, profile.frames[id], names);
    module.names = std::max(module.names, names.best_source());
  }
  add_warnings(profile);
}

void Symbolizer::add_warnings(Profile& profile) {
  for (const Module& module : profile.modules) {
    const ModuleNames* names = modules_->find(module);
    if (names == nullptr) continue;
    warn_once(profile, unreadable_debug_info_of(module), names->problem());
    warn_once(profile, "DEBUGINFOD_URLS is set, but debug information could not be fetched: ",
              names->server_problem());
  }
}

}  // namespace cairn
