#include "analysis/runtime_sites.h"

#include <optional>
#include <set>

#include "analysis/code_place.h"
#include "analysis/function_name.h"
#include "analysis/rust_runtime.h"
#include "base/name_list.h"

// Whether the runtime keeps a block is decided by the innermost frames of its stack that lie in the
// runtime. A callback or a constructor of the user's ends those. Without debug symbols only
// exported functions have names, so every rule must hold with those alone.
namespace cairn {
namespace {

// A function keeps the blocks that are allocated at least so many frames further in, and that are
// at least so large.
struct RetentionRule {
  std::size_t depth = 0;
  std::uint64_t block_bytes = 0;
};

struct RuntimeFrame {
  bool in_runtime = false;
  bool named = false;
  std::optional<RetentionRule> keeps;
  bool is_tsearch = false;
  bool runs_constructors = false;
};

// glibc's aliases of a function differ only in such prefixes.
std::string_view without_alias_prefixes(std::string_view name) {
  for (const std::string_view prefix : {"__GI_", "__libc_", "__new_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name.substr(std::min(name.find_first_not_of('_'), name.size()));
}

bool keeps_all_it_allocates(std::string_view name) {
  return starts_with_any(
      name,
      {// Stream buffers.
       "IO_file_doallocate", "IO_doallocbuf", "IO_wdoallocbuf", "IO_default_pbackfail",
       "std::ios_base::sync_with_stdio", "std::ios_base::Init::Init",
       // Locales, messages and character sets.
       "setlocale", "nl_", "dcigettext", "dcgettext", "bindtextdomain", "textdomain",
       "bind_textdomain_codeset", "set_binding_values", "strerror", "strsignal", "wcsmbs_",
       "gconv_load_conf", "gconv_read_conf", "mbrtowc", "wcrtomb", "mbsrtowcs", "wcsrtombs",
       "mbsnrtowcs", "wcsnrtombs", "btowc", "wctob",
       // Time zones.
       "tzset", "tz_convert", "tzfile_", "localtime", "gmtime", "mktime", "timelocal", "timegm",
       "ctime", "strftime",
       // Name services.
       "nss_", "nscd_", "resolv_", "res_init", "res_vinit", "check_pf", "getpw", "getgr", "getsp",
       "gethostby", "getservby", "getprotoby", "getnetby", "getlogin", "initgroups", "getmntent",
       "ttyname", "getutent",
       // The loader's interface, and unwinding.
       "dlopen", "dlmopen", "dlerror", "dlsym", "dlvsym", "dl_catch_", "Unwind_",
       // Lists of handlers, threads' tables, and the environment.
       "cxa_atexit", "cxa_at_quick_exit", "cxa_thread_atexit", "on_exit", "new_exitfn",
       "register_atfork", "register_printf_", "pthread_setspecific", "setenv", "putenv",
       "add_to_environ"});
}

std::optional<RetentionRule> retention_rule_of(std::string_view name) {
  if (keeps_all_it_allocates(name)) return RetentionRule();
  // These give the caller something to free, and also load tables that they keep.
  if (name == "newlocale") return RetentionRule{.depth = 1};
  if (name == "iconv_open") return RetentionRule{.depth = 3};
  constexpr std::uint64_t kLargestAddressBytes = 256;  // Or host name.
  if (name == "getaddrinfo")
    return RetentionRule{.depth = 1, .block_bytes = kLargestAddressBytes + 1};
  return std::nullopt;
}

RuntimeFrame classify_runtime_frame(const Profile& profile, const Frame& frame) {
  const Library library = library_at(profile.modules[frame.module].path);
  const std::string_view function =
      frame.locations.empty() ? "" : profile.strings[frame.locations.back().function];
  // The second is the emergency pool, where libstdc++ is linked statically.
  if (library == Library::loader || library == Library::name_service ||
      function.starts_with("_GLOBAL__sub_I_eh_alloc.")) {
    return {.in_runtime = true,
            .named = true,
            .keeps = RetentionRule(),
            .runs_constructors = library == Library::loader};
  }
  const bool in_libc = library == Library::libc;
  if (!in_libc && library != Library::gnu_cxx &&
      !starts_with_any(function, {"std::ios_base::", "std::basic_filebuf", "__gnu_cxx::stdio_"})) {
    return {};
  }
  RuntimeFrame judged{true, !in_libc || !function.empty()};
  // It calls main through another function.
  judged.runs_constructors = function.starts_with("__libc_start_main") || function == "call_init";
  for (const Location& location : frame.locations) {
    const std::string_view name =
        without_alias_prefixes(without_suffixes(profile.strings[location.function]));
    if (!judged.keeps) judged.keeps = retention_rule_of(name);
    judged.is_tsearch = name == "tsearch";
  }
  return judged;
}

class RuntimeSiteMarker {
 public:
  explicit RuntimeSiteMarker(const Profile& profile)
      : profile_(profile), kept_by_rust_(stacks_kept_by_rust(profile)) {
    frames_.reserve(profile.frames.size());
    for (const Frame& frame : profile.frames) frames_.add(classify_runtime_frame(profile, frame));
  }

  void mark(Process& process) {
    mark(process.sites);
    for (const SiteId id : nameless_sites_kept_by_rust(profile_, process)) {
      process.sites[id].kept_by_runtime = true;
      kept_stacks_.insert(process.sites[id].stack);
    }
  }

  void mark(Table<SiteId, Site>& sites) {
    // A site can only be told from setenv's once all have been seen.
    std::vector<std::pair<Site*, FrameId>> undecided;
    std::set<ModuleId> modules_with_pool;
    for (Site& site : sites) {
      const Run run = run_of(site);
      const bool is_inherited = site.allocated.blocks == 0;
      site.kept_by_runtime = run.kept || is_rusts(site) ||
                             is_nameless_pool(site, modules_with_pool) ||
                             (is_inherited && kept_stacks_.contains(site.stack));
      if (site.kept_by_runtime) kept_stacks_.insert(site.stack);
      if (!site.kept_by_runtime && run.nameless_call) {
        undecided.emplace_back(&site, *run.nameless_call);
      }
    }
    for (const auto& [site, call] : undecided) site->kept_by_runtime = setenv_calls_.contains(call);
  }

 private:
  struct Run {
    bool kept = false;
    std::optional<FrameId> nameless_call;  // The program's call, if what it entered has no name.
  };

  bool is_rusts(const Site& site) const {
    return !kept_by_rust_.empty() && kept_by_rust_[site.stack] != 0 &&
           !is_unjoined_rust_thread(profile_, site);
  }

  // The emergency pool of a stripped copy of libstdc++: one block of its size, which a constructor
  // allocates at once. A module has no second one.
  bool is_nameless_pool(const Site& site, std::set<ModuleId>& modules_with_pool) const {
    constexpr Amount kUntilGcc12{72'704, 1};
    constexpr Amount kSinceGcc13{73'728, 1};
    if ((site.allocated != kUntilGcc12 && site.allocated != kSinceGcc13) ||
        site.stack == StackId::empty) {
      return false;
    }
    const Stack& stack = profile_.stacks[site.stack];
    const Frame& frame = profile_.frames[stack.frame];
    const bool is_nameless =
        frame.locations.empty() || frame.locations.back().function == StringId::empty;
    return is_nameless && stack.caller != StackId::empty &&
           frames_[profile_.stacks[stack.caller].frame].runs_constructors &&
           modules_with_pool.insert(frame.module).second;
  }

  Run run_of(const Site& site) {
    const std::uint64_t block_bytes =
        site.allocated.bytes / std::max<std::uint64_t>(site.allocated.blocks, 1);
    const RuntimeFrame* innermost = nullptr;
    const RuntimeFrame* entry = nullptr;
    std::size_t depth = 0;
    for (StackId id = site.stack; id != StackId::empty; id = profile_.stacks[id].caller, ++depth) {
      const FrameId call = profile_.stacks[id].frame;
      const RuntimeFrame& frame = frames_[call];
      if (!frame.in_runtime) {
        if (entry == nullptr || entry->named) return {};
        // An entry point that ends in a jump leaves no name. Those that allocate for the caller do
        // so at once (fopen, vasprintf, scandir) or in a large block (opendir); localtime and
        // atexit go deeper. Only setenv files its strings with tsearch.
        constexpr std::uint64_t kDirectoryBufferBytes = 32 << 10;
        if (innermost->is_tsearch) setenv_calls_.insert(call);
        return {depth >= 2 && block_bytes < kDirectoryBufferBytes, call};
      }
      if (frame.keeps && depth >= frame.keeps->depth && block_bytes >= frame.keeps->block_bytes) {
        return {true};
      }
      if (innermost == nullptr) innermost = &frame;
      entry = &frame;
    }
    return {};
  }

  const Profile& profile_;
  Table<FrameId, RuntimeFrame> frames_;
  Table<StackId, std::uint8_t> kept_by_rust_;
  std::set<FrameId> setenv_calls_;
  std::set<StackId> kept_stacks_;
};

}  // namespace

void mark_runtime_sites(Profile& profile) {
  if (profile.subject != Subject::heap_blocks) return;
  RuntimeSiteMarker judge(profile);
  for (Process& process : profile.processes) judge.mark(process);
  for (SharedHoldings& shared : profile.shared_holdings) judge.mark(shared.sites);
}

}  // namespace cairn
