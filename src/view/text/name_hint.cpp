#include "view/text/name_hint.h"

#include <fmt/core.h>

#include "base/name_list.h"
#include "view/text/units.h"

namespace cairn {
namespace {

// The modules that have frames of Rust's standard library.
std::vector<bool> find_rust_modules(const Profile& profile) {
  std::vector<bool> is_rust(profile.modules.size());
  for (const Frame& frame : profile.frames) {
    for (const Location& location : frame.locations) {
      if (starts_with_any(profile.strings[location.function],
                          {"std::rt::", "std::sys::", "std::sys_common::"})) {
        is_rust[index_of(frame.module)] = true;
      }
    }
  }
  return is_rust;
}

// A file can have debug information for only a part of its code. Rust's standard library brings its
// own into every program, and so may a static library.
class LineFinder {
 public:
  LineFinder(const Profile& profile, const Blame& blame)
      : profile_(profile), blame_(blame), is_rust_(find_rust_modules(profile)) {}

  bool is_rust(ModuleId module) const { return is_rust_[index_of(module)]; }

  // The module that would have to have more names or lines for this stack to be blamed on a line.
  ModuleId module_without_lines(StackId stack) const {
    const PlaceId blamed = blame_[stack].blamed;
    const CodePlace& place = blame_.places()[blamed];
    if (blame_.relevance(blamed) > Relevance::runtime && !is_rust_entry(place)) {
      const Module& module = profile_.modules[place.module];
      const bool lacks_lines =
          module.names != NameSource::debug_info ||
          (place.location.file == StringId::empty && !is_system_module(module.path));
      return lacks_lines ? place.module : ModuleId::none;
    }
    // The user's functions may have been inlined into generic ones, which are compiled with them.
    for (; stack != StackId::empty; stack = profile_.stacks[stack].caller) {
      const CodePlace& real =
          blame_.places()[blame_.places_in(profile_.stacks[stack].frame).front()];
      if (is_rust(real.module) && real.location.file == StringId::empty &&
          profile_.strings[real.location.function].find("::") != std::string_view::npos &&
          !profile_.strings[real.location.function].starts_with("__rust")) {
        return real.module;
      }
    }
    return ModuleId::none;
  }

 private:
  // The `main` that rustc writes, which has no lines even with -g.
  bool is_rust_entry(const CodePlace& place) const {
    return is_rust(place.module) && profile_.strings[place.location.function] == "main";
  }

  const Profile& profile_;
  const Blame& blame_;
  std::vector<bool> is_rust_;
};

// Empty if nothing is known that would help.
std::string how_to_get_names(const Module& module, bool is_rust) {
  const bool is_systems = is_system_module(module.path);
  const std::string rebuild =
      fmt::format("build it with -g{}", is_rust ? " (in Cargo, debug = true)" : "");
  const std::string fetch =
      "install its debug symbols or set DEBUGINFOD_URLS, and run cairn symbolize on the profile";
  const std::string later = "cairn symbolize --debug-dir=DIR on the profile, where DIR has";
  // Without a build id, no file can be matched with it later.
  if (module.build_id.empty() && module.names <= NameSource::exported_symbols &&
      module.names != NameSource::unknown) {
    return module.names == NameSource::missing_file
               ? "which was deleted or rebuilt. For names, keep it in place and record again"
               : fmt::format(
                     "which has been stripped. For names and lines, {}, do not strip it, and "
                     "record again",
                     rebuild);
  }
  const std::string for_lines =
      is_systems ? fetch : rebuild + ", do not strip it, and record again";
  switch (module.names) {
    case NameSource::missing_file:
      return fmt::format("which was deleted or rebuilt. For names, run {} a copy of it", later);
    case NameSource::exported_symbols:
      return "which has been stripped. For names and lines, " +
             (is_systems ? fetch
                         : fmt::format("run {} its debug file or an unstripped copy", later));
    case NameSource::symbol_table:
      return "which has no debug information. For lines, " +
             (is_systems ? fetch : fmt::format("{}; or run {} its debug file", rebuild, later));
    case NameSource::debug_info:
      return "which has no debug information for that code. For lines, " + for_lines;
    default: return "";
  }
}

}  // namespace

std::optional<std::string> hint_at_names(const Profile& profile, const Blame& blame,
                                         const Process& process, const Breakdown& breakdown) {
  const LineFinder finder(profile, blame);
  Table<ModuleId, std::uint64_t> bytes(profile.modules.size());
  std::uint64_t heap_bytes = 0;
  for (const SiteId site : process.sites.ids()) {
    if (breakdown[site].bytes == 0) continue;
    heap_bytes += breakdown[site].bytes;
    bytes[finder.module_without_lines(process.sites[site].stack)] += breakdown[site].bytes;
  }
  std::optional<std::string> hint;
  std::uint64_t most = heap_bytes / 10;
  for (const ModuleId id : bytes.ids()) {
    if (bytes[id] <= most) continue;
    const std::string advice = how_to_get_names(profile.modules[id], finder.is_rust(id));
    if (advice.empty()) continue;
    most = bytes[id];
    hint = fmt::format("{} of the peak is in {}, {}.", format_share(most, heap_bytes),
                       profile.modules[id].name(), advice);
  }
  return hint;
}

std::optional<std::string> hint_at_depth(const Profile& profile, const Blame& blame,
                                         const Process& process, const Breakdown& breakdown) {
  // Profiles do not store their --depth, but every stack that it cut is as long as the longest.
  constexpr std::uint32_t kDefaultDepth = 64;
  Table<StackId, std::uint32_t> lengths(profile.stacks.size());
  bool has_own_code = false;
  for (const StackId id : profile.stacks.ids()) {
    if (id != StackId::empty) lengths[id] = lengths[profile.stacks[id].caller] + 1;
    has_own_code |= blame.relevance(blame[id].blamed) == Relevance::own;
  }
  const std::uint32_t depth = std::ranges::max(lengths);
  if (!has_own_code || depth < kDefaultDepth) return std::nullopt;
  std::uint64_t heap_bytes = 0;
  std::uint64_t cut_bytes = 0;
  for (const SiteId site : process.sites.ids()) {
    const StackId stack = process.sites[site].stack;
    heap_bytes += breakdown[site].bytes;
    if (lengths[stack] == depth && blame.relevance(blame[stack].blamed) != Relevance::own) {
      cut_bytes += breakdown[site].bytes;
    }
  }
  if (cut_bytes <= heap_bytes / 10) return std::nullopt;
  return fmt::format(
      "{} of the peak has stacks whose {} frames end before your own code. For its lines, record "
      "with a "
      "larger --depth, such as 1024.",
      format_share(cut_bytes, heap_bytes), depth);
}

}  // namespace cairn
