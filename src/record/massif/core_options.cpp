#include "record/massif/core_options.h"

#include <cstdint>

#include "base/name_list.h"

namespace cairn::massif {
namespace {

// An idle option changes no profile: it concerns Valgrind's own machinery, its messages, or the
// errors that other tools report. They are listed by the kind of value that they take.
bool is_idle_switch(std::string_view name) {
  return is_any(name, {"--allow-mismatched-debuginfo",
                       "--child-silent-after-fork",
                       "--command-line-only",
                       "--default-suppressions",
                       "--dsymutil",
                       "--error-limit",
                       "--exit-on-first-error",
                       "--keep-debuginfo",
                       "--profile-heap",
                       "--read-var-info",
                       "--show-emwarns",
                       "--sigill-diagnostics",
                       "--stats",
                       "--sym-offsets",
                       "--time-stamp",
                       "--trace-cfi",
                       "--trace-redir",
                       "--trace-sched",
                       "--trace-signals",
                       "--trace-symtab",
                       "--trace-syscalls",
                       "--vex-guest-chase",
                       "--vex-iropt-fold-expr",
                       "--vgdb-shadow-registers",
                       "--wait-for-gdb",
                       "--xml"});
}

bool is_idle_number(std::string_view name) {
  return is_any(name, {"--avg-transtab-entry-size",
                       "--core-redzone-size",
                       "--dump-error",
                       "--error-exitcode",
                       "--input-fd",
                       "--main-stacksize",
                       "--max-guard-pages",
                       "--max-stackframe",
                       "--max-threads",
                       "--merge-recursive-frames",
                       "--num-callers",
                       "--num-transtab-sectors",
                       "--profile-interval",
                       "--progress-interval",
                       "--redzone-size",
                       "--sanity-level",
                       "--scheduling-quantum",
                       "--trace-notabove",
                       "--trace-notbelow",
                       "--unw-stack-scan-frames",
                       "--unw-stack-scan-thresh",
                       "--valgrind-stacksize",
                       "--vex-guest-chase-thresh",
                       "--vex-guest-max-insns",
                       "--vex-iropt-level",
                       "--vex-iropt-unroll-thresh",
                       "--vex-iropt-verbosity",
                       "--vex-regalloc-version",
                       "--vgdb-error",
                       "--vgdb-poll",
                       "--xml-fd"});
}

bool is_idle_text(std::string_view name) {
  return is_any(name, {"--aspace-minaddr",
                       "--debug-dump",
                       "--error-markers",
                       "--fair-sched",
                       "--gen-suppressions",
                       "--kernel-variant",
                       "--log-socket",
                       "--modify-fds",
                       "--profile-flags",
                       "--px-default",
                       "--px-file-backed",
                       "--require-text-symbol",
                       "--resync-filter",
                       "--show-error-list",
                       "--sim-hints",
                       "--smc-check",
                       "--soname-synonyms",
                       "--suppressions",
                       "--trace-flags",
                       "--trace-symtab-patt",
                       "--track-fds",
                       "--vex-iropt-register-updates",
                       "--vgdb",
                       "--vgdb-prefix",
                       "--vgdb-stop-at",
                       "--xml-file",
                       "--xml-socket",
                       "--xml-user-comment"});
}

// Why the setting is refused. Empty unless Massif would write another profile with it.
std::string_view why_refused(const Setting& setting) {
  const std::string_view name = setting.name();
  const std::string_view word = setting.word();
  if (name == "--trace-children-skip-by-arg") return "cairn skips programs only by their paths";
  if (name == "--debuginfo-server") return "cairn asks only the servers in DEBUGINFOD_URLS";
  if (name == "--merge-recursive-frames" && setting.text() != "0") {
    return "cairn keeps every frame";
  }
  if (name == "--soname-synonyms" && contains_any(word, {"somalloc=nouserintercepts"})) {
    return "cairn always counts a program's own allocator";
  }
  if (word == "--allow-mismatched-debuginfo=yes") {
    return "cairn takes names only from the build that ran";
  }
  if (word == "--sym-offsets=yes") return "cairn writes no offsets after names";
  if (word == "--xml=yes") return "neither Massif nor cairn writes XML";
  return {};
}

std::string_view missing_effect(const Setting& setting) {
  const std::string_view name = setting.name();
  if (name == "--log-socket") return "messages go to stderr, --log-fd or --log-file";
  if (name == "--require-text-symbol") return "cairn does not look for the symbol";
  if (is_any(setting.word(), {"--vgdb-error=0", "--wait-for-gdb=yes"}) ||
      (name == "--vgdb-stop-at" && setting.text() != "none")) {
    return "cairn does not wait for a debugger";
  }
  return {};
}

}  // namespace

bool accept_core_option(const Setting& setting, std::vector<std::string>& warnings) {
  if (const std::string_view why = why_refused(setting); !why.empty()) setting.refuse(why);
  if (is_idle_switch(setting.name())) {
    setting.yes_or_no();
  } else if (is_idle_number(setting.name())) {
    setting.number(INT64_MIN, INT64_MAX);
  } else if (!is_idle_text(setting.name())) {
    return false;
  }
  if (const std::string_view effect = missing_effect(setting); !effect.empty()) {
    warnings.push_back(fmt::format("{} does nothing: {}", setting.word(), effect));
  }
  return true;
}

}  // namespace cairn::massif
