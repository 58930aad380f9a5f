#include "analysis/rust_runtime.h"

#include <algorithm>
#include <optional>

#include "base/name_list.h"

// Whether the library keeps a block is decided by the innermost function that either keeps all that
// it allocates, or calls from the library into the user's code. The frames further in may be a
// global allocator's.
namespace cairn {
namespace {

bool leads_to_users_rust(std::string_view path) {
  return contains_any(path, {"__rust_begin_short_backtrace"}) ||
         starts_with_any(path, {"std::rt::lang_start::{", "core::fmt::", "std::backtrace::",
                                "std::sys::backtrace::", "std::sys_common::backtrace::"});
}

// Some of these have moved between versions of Rust, and so are listed twice.
bool is_rust_keeper(std::string_view path) {
  // A closure of these is where the new thread itself runs.
  const bool starts_thread =
      starts_with_any(path, {"std::thread::Builder::spawn", "std::thread::builder::Builder",
                             "std::thread::lifecycle::spawn", "std::thread::Thread::new",
                             "std::thread::thread::Thread>::new"}) &&
      !path.ends_with('}');
  return starts_thread ||
         is_any(path, {"std::rt::lang_start_internal", "std::rt::init", "std::thread::spawn",
                       "std::thread::functions::spawn", "std::thread::current",
                       "std::io::stdio::stdin", "std::io::stdio::stdout"}) ||
         starts_with_any(
             path,
             {// Threads' handles, stack guards, and lists of destructors.
              "std::thread::current::", "std::sys_common::thread_info::",
              "std::sys::pal::unix::stack_overflow::", "std::sync::mpmc::context::Context::new",
              "std::sync::mpmc::context::Context>::new",
              "std::sys::thread_local::destructors::list::register",
              // The debug information that a backtrace has read.
              "std::backtrace_rs::symbolize::gimli::"}) ||
         // The streams' buffers, where the two functions above were inlined.
         (path.starts_with("std::sync::once_lock::OnceLock<") &&
          contains_any(path, {"std::io::stdio::StdinRaw", "std::io::stdio::StdoutRaw"}) &&
          path.ends_with("::initialize"));
}

// Without the bracket before a type, and without a function's generic arguments.
std::string rust_path_of(std::string_view name) {
  if (name.starts_with('<')) name.remove_prefix(1);
  if (!starts_with_any(name, {"std::", "core::"})) return "";
  std::string path(name.substr(0, name.find("::<")));
  return name.ends_with('}') && !path.ends_with('}') ? path + "::{closure}" : path;
}

std::optional<bool> rust_keeps_in(const Profile& profile, const Frame& frame) {
  for (const Location& location : frame.locations) {
    const std::string path = rust_path_of(profile.strings[location.function]);
    if (path.empty()) continue;
    if (leads_to_users_rust(path)) return false;
    if (is_rust_keeper(path)) return true;
  }
  return std::nullopt;
}

bool is_within_pthread_getattr(const Profile& profile, StackId id) {
  for (; id != StackId::empty; id = profile.stacks[id].caller) {
    for (const Location& location : profile.frames[profile.stacks[id].frame].locations) {
      if (contains_any(profile.strings[location.function], {"pthread_getattr_np"})) return true;
    }
  }
  return false;
}

bool is_one_nameless_block(const Profile& profile, const Site& site, std::uint64_t fewest_bytes,
                           std::uint64_t most_bytes) {
  if (site.stack == StackId::empty || site.allocated.blocks != 1 ||
      site.allocated.bytes < fewest_bytes || site.allocated.bytes > most_bytes) {
    return false;
  }
  const auto& locations = profile.frames[profile.stacks[site.stack].frame].locations;
  return locations.empty() || locations.back().function == StringId::empty;
}

}  // namespace

Table<StackId, std::uint8_t> stacks_kept_by_rust(const Profile& profile) {
  Table<StackId, std::uint8_t> kept;
  // C++ has no such function, and its names are many and long.
  const auto is_rusts = [&](const Frame& frame) {
    return std::ranges::any_of(frame.locations, [&](const Location& location) {
      const std::string_view name = profile.strings[location.function];
      return starts_with_any(name, {"std::rt::", "std::sys", "std::io::", "<std::", "__rust"});
    });
  };
  if (std::none_of(profile.frames.begin(), profile.frames.end(), is_rusts)) return kept;

  Table<FrameId, std::optional<bool>> frames;
  for (const Frame& frame : profile.frames) frames.add(rust_keeps_in(profile, frame));
  for (const StackId id : profile.stacks.ids()) {
    const Stack& stack = profile.stacks[id];
    kept.add(id != StackId::empty && frames[stack.frame].value_or(kept[stack.caller] != 0) ? 1 : 0);
  }
  return kept;
}

// Sites are in the order of their first blocks. The library asks libc where the stack lies, then
// copies "main" (with a NUL in older versions), and then allocates the record.
std::vector<SiteId> nameless_sites_kept_by_rust(const Profile& profile, const Process& process) {
  constexpr std::uint64_t kSmallestRecordBytes = 32;
  constexpr std::uint64_t kLargestRecordBytes = 1024;
  for (std::uint32_t index = 1; index + 1 < process.sites.size(); ++index) {
    const SiteId name{index};
    const SiteId record{index + 1};
    if (is_one_nameless_block(profile, process.sites[name], 4, 5) &&
        is_one_nameless_block(profile, process.sites[record], kSmallestRecordBytes,
                              kLargestRecordBytes) &&
        is_within_pthread_getattr(profile, process.sites[SiteId{index - 1}].stack)) {
      return {name, record};
    }
  }
  return {};
}

bool is_unjoined_rust_thread(const Profile& profile, const Site& site) {
  // The function that calls pthread_create also allocates a few words for the thread to start from.
  constexpr std::uint64_t kSmallestTlsVectorBytes = 256;
  if (site.allocated.bytes < kSmallestTlsVectorBytes * site.allocated.blocks) return false;
  return std::ranges::any_of(
      profile.frames[profile.stacks[site.stack].frame].locations, [&](const Location& location) {
        const std::string path = rust_path_of(profile.strings[location.function]);
        return path.starts_with("std::sys::") &&
               contains_any(path, {"Thread::new", "Thread>::new"});
      });
}

}  // namespace cairn
