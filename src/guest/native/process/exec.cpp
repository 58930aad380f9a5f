#include <fcntl.h>
#include <unistd.h>
#include <algorithm>
#include <charconv>
#include <csignal>
#include <string_view>
#include "guest/base/loaded_object.h"
#include "guest/base/own_memory.h"
#include "guest/base/syscall_hook.h"
#include "guest/native/process/environment.h"
#include "guest/native/process/hooks.h"
#include "guest/native/process/own_process.h"
#include "guest/native/recorder/recorder.h"
#include "guest/session/session_link.h"
#include "ledger/recordability.h"

namespace cairn::guest {
namespace {

// A wrong "no" is safe: an exit by a raw system call then marks the profile as incomplete.
bool makes_own_calls(const link_map& program) {
  constexpr std::size_t kMostScannedBytes = 256 << 10;
  constexpr ElfW(Word) kGoBuildId = 4;
  const LoadedObject object(program);
  // Go pads its notes' owner with a NUL.
  if (!object.note("Go", kGoBuildId).empty() ||
      !object.note(std::string_view("Go\0", 3), kGoBuildId).empty()) {
    return true;
  }
  return std::ranges::any_of(object.segments(), [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & (PF_R | PF_X)) == (PF_R | PF_X) &&
           cpu::has_system_call_instruction(
               {reinterpret_cast<const char*>(program.l_addr + segment.p_vaddr),
                std::min<std::size_t>(segment.p_filesz, kMostScannedBytes)});
  });
}

// The handler does what the signal would have done without it.
void ignore_marker_signal(int /*signal*/) {}
void die_of_marker_signal(int signal) { sys(SYS_kill, own_pid(), signal); }

bool set_marker() {
  // Unlike sigaction, this accepts libc's own signals.
  int (*change_action)(int, const struct sigaction*, struct sigaction*) = nullptr;
  find_next(change_action, "__libc_sigaction");
  struct sigaction action {};
  if (change_action == nullptr || !is_call_allowed(SYS_rt_sigaction) ||
      change_action(ledger::kMarkerSignal, nullptr, &action) != 0) {
    return false;
  }
  const bool is_ignored = action.sa_handler == SIG_IGN;
  action.sa_handler = is_ignored ? ignore_marker_signal : die_of_marker_signal;
  action.sa_flags = static_cast<int>(SA_ONSTACK | (is_ignored ? SA_RESTART : SA_RESETHAND));
  return change_action(ledger::kMarkerSignal, &action, nullptr) == 0;
}

}  // namespace

void mark_if_making_own_calls() {
  const bool is_sanitized = first_to_define(_r_debug.r_map, "__sanitizer_print_stack_trace");
  if ((is_sanitized || makes_own_calls(*_r_debug.r_map)) && set_marker()) {
    post_trait(is_sanitized ? ledger::ProgramTrait::sanitized
                            : ledger::ProgramTrait::own_system_calls);
  }
}

namespace {

// All of this may run in the child of a vfork, on a small stack and in its parent's memory.

using ledger::Recordability;

class ProgramFile {
 public:
  explicit ProgramFile(const char* path)
      : file_(sys(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {
    sys(SYS_newfstatat, AT_FDCWD, path, &status_, 0);
  }
  ProgramFile(const ProgramFile&) = delete;
  ProgramFile& operator=(const ProgramFile&) = delete;
  ~ProgramFile() {
    if (file_ >= 0) sys(SYS_close, file_);
  }

  bool read(void* into, std::size_t bytes, std::uint64_t offset) const {
    return sys(SYS_pread64, file_, into, bytes, offset) == static_cast<long>(bytes);
  }
  bool is_privileged() const {
    return ledger::changes_identity(status_, static_cast<uid_t>(sys(SYS_getuid)),
                                    static_cast<gid_t>(sys(SYS_getgid)));
  }

 private:
  long file_;
  struct stat status_ {};
};

// fnmatch may allocate.
bool matches(const char* pattern, const char* text) {
  const char* after_star = nullptr;
  const char* starred = nullptr;
  while (*text != '\0') {
    if (*pattern == '*') {
      after_star = ++pattern;
      starred = text;
    } else if (*pattern == '?' || *pattern == *text) {
      ++pattern;
      ++text;
    } else if (after_star != nullptr) {
      pattern = after_star;
      text = ++starred;
    } else {
      return false;
    }
  }
  return pattern[std::strspn(pattern, "*")] == '\0';
}

bool is_wanted(const char* path, long pid) {
  const ledger::Session& session = recorder.session.shared();
  if (!recorder.settings().follow_execs ||
      !(recorder.settings().follow_forks || pid == session.first_pid)) {
    return false;
  }
  for (const char* pattern = session.skipped_programs.data(); *pattern != '\0';
       pattern += std::strlen(pattern) + 1) {
    if (matches(pattern, path)) return false;
  }
  return true;
}

Recordability recordability_of_exec(const char* path, long pid) {
  if (!is_wanted(path, pid)) return Recordability::unwanted;
  // Unlike open, access judges as the new program will be judged: with no leftover capabilities.
  if (sys(SYS_faccessat, AT_FDCWD, LoadedObject::recorder().l_name, R_OK) != 0 ||
      sys(SYS_faccessat, AT_FDCWD, recorder.session.folder(), W_OK | X_OK) != 0) {
    return Recordability::out_of_reach;
  }
  return ledger::recordability_of<ProgramFile>(path);
}

// `execute(environment)` makes the system call, and so returns only an error.
template <class Execute>
long execute_announced(const char* path, Recordability recordability, char* const* environment,
                       const Execute& execute) {
  const long pid = own_pid();
  recorder.session.post(ledger::Notice::Kind::started, pid,
                        static_cast<std::uint32_t>(recordability), path);
  // The child of a vfork shares its parent's ledger.
  const bool has_ledger = recorder.file.is_open() && recorder.file.header().pid == pid;
  const auto set_executing = [&](bool is_executing) {
    if (!has_ledger) return;
    recorder.file.header().is_executing = is_executing ? 1 : 0;
    recorder.file.header().end_nanoseconds = is_executing ? monotonic_nanoseconds() : 0;
  };
  set_executing(true);
  const long error = execute(environment);
  set_executing(false);
  recorder.session.post(ledger::Notice::Kind::not_started, pid, 0);
  return error;
}

// `found` is the result of looking for the file. A search of the PATH tries many that are not
// there.
template <class Execute>
long execute_followed(const char* path, long found, char* const* environment,
                      const Execute& execute) {
  if (found == -ENOENT || found == -EFAULT || is_surely_unreadable(address_of(environment))) {
    return execute(environment);
  }
  const Recordability recordability = recordability_of_exec(path, own_pid());
  const bool is_carried = ledger::tolerates_preload(recordability);

  // A mapping would stay behind in the parent of a vfork, so it is for huge environments only.
  constexpr std::size_t kMostOnStack = 8192;
  const std::size_t bytes = rewritten_environment_bytes(environment);
  char* const mapped = bytes > kMostOnStack ? map_private<char>(bytes) : nullptr;
  void* const room = bytes > kMostOnStack ? mapped : __builtin_alloca(bytes);
  long error = -E2BIG;
  if (room != nullptr) {
    const Recording recording = is_carried ? Recording::carried : Recording::left_out;
    char* const* const rewritten =
        rewrite_environment(environment, recording, {static_cast<char*>(room), bytes});
    error = execute_announced(path, recordability, rewritten, execute);
  }
  unmap(mapped, bytes);
  if (error != -E2BIG) return error;
  return execute_announced(path, is_carried ? Recordability::no_room : recordability, environment,
                           execute);
}

// libc's exec functions, posix_spawn, system and popen all end in execve.
int followed_execve(const char* path, char* const* arguments, char* const* environment) {
  const auto execute = [&](char* const* rewritten) {
    return sys_for_program(SYS_execve, path, arguments, rewritten);
  };
  return static_cast<int>(with_errno(
      execute_followed(path, sys(SYS_faccessat, AT_FDCWD, path, F_OK), environment, execute)));
}

int followed_execveat(int folder, const char* path, char* const* arguments,
                      char* const* environment, int flags) {
  const auto execute = [&](char* const* rewritten) {
    return sys_for_program(SYS_execveat, folder, path, arguments, rewritten, flags);
  };
  struct stat status {};
  const long found = sys(SYS_newfstatat, folder, path, &status, flags & AT_EMPTY_PATH);
  if (path == nullptr || found == -EFAULT || found == -ENAMETOOLONG) {
    return static_cast<int>(with_errno(execute(environment)));
  }
  constexpr std::string_view kDescriptors = "/proc/self/fd/";
  constexpr std::size_t kNumberBytes = 12;
  const std::size_t bytes = std::strlen(path) + 1;
  auto* const whole_path =
      static_cast<char*>(__builtin_alloca(kDescriptors.size() + kNumberBytes + bytes));
  char* end = std::copy(kDescriptors.begin(), kDescriptors.end(), whole_path);
  end = std::to_chars(end, end + kNumberBytes - 1, folder).ptr;
  if (*path != '\0') *end++ = '/';
  std::memcpy(end, path, bytes);
  const bool ignores_folder = folder == AT_FDCWD || *path == '/';
  return static_cast<int>(with_errno(
      execute_followed(ignores_folder ? path : whole_path, found, environment, execute)));
}

int followed_fexecve(int file, char* const* arguments, char* const* environment) {
  if (file < 0 || arguments == nullptr || environment == nullptr) {
    return static_cast<int>(with_errno(-EINVAL));
  }
  return followed_execveat(file, "", arguments, environment, AT_EMPTY_PATH);
}

long raw_execve(long /*number*/, long path, long arguments, long environment, long /*d*/,
                long /*e*/, long /*f*/) {
  return followed_execve(reinterpret_cast<const char*>(path), reinterpret_cast<char**>(arguments),
                         reinterpret_cast<char**>(environment));
}

long raw_execveat(long /*number*/, long folder, long path, long arguments, long environment,
                  long flags, long /*f*/) {
  return followed_execveat(static_cast<int>(folder), reinterpret_cast<const char*>(path),
                           reinterpret_cast<char**>(arguments),
                           reinterpret_cast<char**>(environment), static_cast<int>(flags));
}

}  // namespace

void install_exec_hook() {
  require_hook(replace_libc_function("execve", followed_execve));
  // glibc has it from 2.34.
  require_hook(LoadedObject(LoadedObject::libc()).find("execveat") == nullptr ||
               replace_libc_function("execveat", followed_execveat));
  require_hook(replace_libc_function("fexecve", followed_fexecve));
  require_hook(hook_system_call(SYS_execve, raw_execve));
  require_hook(hook_system_call(SYS_execveat, raw_execveat));
}

}  // namespace cairn::guest
