#include "analysis/runtime_sites.h"

#include <optional>

#include "analysis/code_place.h"
#include "analysis/function_name.h"
#include "analysis/name_list.h"

// A block is judged by the run of frames at the innermost end of its stack that lie in the runtime.
// A callback or a constructor of the user's ends that run. Without debug symbols only exported
// functions have names, so every rule must hold with those alone.
namespace cairn {
namespace {

struct RuntimeFrame {
  bool in_runtime = false;
  bool named = false;
  // The block is kept if at least so many frames lie further in than this one.
  std::optional<std::size_t> keeps_from_depth;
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

std::optional<std::size_t> depth_kept_by(std::string_view function) {
  const std::string_view name = without_alias_prefixes(without_suffixes(function));
  if (keeps_all_it_allocates(name)) return 0;
  // These give the caller a block to free, and further in load tables that they keep.
  if (name == "newlocale") return 1;
  if (name == "iconv_open") return 3;
  return std::nullopt;
}

RuntimeFrame judge_runtime_frame(const Profile& profile, const Frame& frame) {
  const std::string_view module = file_name_of(profile.modules[frame.module].path);
  if (starts_with_any(module, {"ld-linux", "ld-2.", "libnss_"})) return {true, true, 0};
  RuntimeFrame judged;
  judged.in_runtime = starts_with_any(module, {"libc.so", "libc-2.", "libpthread", "libdl.so",
                                               "libdl-2.", "libresolv", "libstdc++", "libgcc_s"});
  for (const Location& location : frame.locations) {
    const std::string_view function = profile.strings[location.function];
    // The emergency pool for exceptions, where libstdc++ is linked statically.
    if (function.starts_with("_GLOBAL__sub_I_eh_alloc.")) return {true, true, 0};
    if (!judged.in_runtime) continue;
    judged.named |= !function.empty();
    if (const auto depth = depth_kept_by(function)) judged.keeps_from_depth = depth;
  }
  // libstdc++ has nameless helpers that allocate for the user; libc's are dealt with below.
  judged.named |= module.starts_with("libstdc++");
  return judged;
}

bool is_kept(const Profile& profile, const Table<FrameId, RuntimeFrame>& frames, StackId stack) {
  bool entry_is_named = true;
  for (std::size_t depth = 0; stack != StackId::empty; ++depth) {
    const RuntimeFrame& frame = frames[profile.stacks[stack].frame];
    // An entry point that ends in a jump leaves no name. Those that allocate for the caller (fopen,
    // opendir, vasprintf) then do so at once; localtime and atexit go deeper.
    if (!frame.in_runtime) return !entry_is_named && depth >= 2;
    if (frame.keeps_from_depth && depth >= *frame.keeps_from_depth) return true;
    entry_is_named = frame.named;
    stack = profile.stacks[stack].caller;
  }
  return false;
}

}  // namespace

void mark_runtime_sites(Profile& profile) {
  if (profile.subject != Subject::heap_blocks) return;
  Table<FrameId, RuntimeFrame> frames;
  frames.reserve(profile.frames.size());
  for (const Frame& frame : profile.frames) frames.add(judge_runtime_frame(profile, frame));
  for (Process& process : profile.processes) {
    for (Site& site : process.sites) site.kept_by_runtime = is_kept(profile, frames, site.stack);
  }
}

}  // namespace cairn
