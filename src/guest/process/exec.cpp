#include "guest/process/exec.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <charconv>

#include "guest/base/own_memory.h"
#include "guest/base/replace_x86_64.h"
#include "guest/process/environment.h"
#include "guest/recorder/launcher_link.h"
#include "ledger/prospect.h"

// All of this may run in the child of a vfork, on a small stack and in its parent's memory.
namespace cairn::guest {
namespace {

using ledger::Prospect;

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
  const ledger::Session& session = launcher.session();
  if (!launcher.settings().follow_execs ||
      !(launcher.settings().follow_forks || pid == session.first_pid)) {
    return false;
  }
  for (const char* pattern = session.skipped_programs.data(); *pattern != '\0';
       pattern += std::strlen(pattern) + 1) {
    if (matches(pattern, path)) return false;
  }
  return true;
}

Prospect prospect_for(const char* path, long pid) {
  if (!is_wanted(path, pid)) return Prospect::unwanted;
  // Unlike open, access judges as the new program will be judged: with no leftover capabilities.
  if (sys(SYS_access, LoadedObject::recorder().l_name, R_OK) != 0 ||
      sys(SYS_access, launcher.folder(), W_OK | X_OK) != 0) {
    return Prospect::out_of_reach;
  }
  return ledger::prospect_of<ProgramFile>(path);
}

// `execute(environment)` makes the system call, and so returns only an error.
template <class Execute>
long execute_followed(const char* path, char* const* environment, const Execute& execute) {
  // A search of the PATH tries many names that are not there.
  const long found = launcher.is_connected() ? sys(SYS_access, path, F_OK) : -ENOENT;
  if (found == -ENOENT || found == -EFAULT) return execute(environment);
  const long pid = sys(SYS_getpid);
  const Prospect prospect = prospect_for(path, pid);

  // A mapping would stay behind in the parent of a vfork, so it is for huge environments only.
  constexpr std::size_t kMostOnStack = 8192;
  const std::size_t bytes = rewritten_environment_bytes(environment);
  char* const mapped = bytes > kMostOnStack ? map_private<char>(bytes) : nullptr;
  void* const room = bytes > kMostOnStack ? mapped : __builtin_alloca(bytes);
  if (room != nullptr) {
    const bool is_carried = ledger::tolerates_preload(prospect);
    environment =
        rewrite_environment(environment, is_carried ? Recording::carried : Recording::left_out,
                            {static_cast<char*>(room), bytes});
  }
  launcher.post(ledger::Notice::Kind::started, pid, static_cast<std::uint32_t>(prospect), path);
  const long error = execute(environment);
  launcher.post(ledger::Notice::Kind::not_started, pid, 0);
  unmap(mapped, bytes);
  return error;
}

int fail_with(long error) {
  errno = static_cast<int>(-error);
  return -1;
}

// libc's exec functions, posix_spawn, system and popen all end in execve.
int followed_execve(const char* path, char* const* arguments, char* const* environment) {
  return fail_with(execute_followed(path, environment, [&](char* const* rewritten) {
    return sys_for_program(SYS_execve, path, arguments, rewritten);
  }));
}

int followed_execveat(int folder, const char* path, char* const* arguments,
                      char* const* environment, int flags) {
  const auto execute = [&](char* const* rewritten) {
    return sys_for_program(SYS_execveat, folder, path, arguments, rewritten, flags);
  };
  std::array<char, 320> whole_path{"/proc/self/fd/"};
  if (path == nullptr || std::strlen(path) > NAME_MAX) return fail_with(execute(environment));
  char* end = std::to_chars(whole_path.data() + 14, whole_path.data() + 32, folder).ptr;
  if (*path != '\0') *end++ = '/';
  std::memcpy(end, path, std::strlen(path) + 1);
  const bool ignores_folder = folder == AT_FDCWD || *path == '/';
  return fail_with(
      execute_followed(ignores_folder ? path : whole_path.data(), environment, execute));
}

int followed_fexecve(int file, char* const* arguments, char* const* environment) {
  if (file < 0 || arguments == nullptr || environment == nullptr) return fail_with(-EINVAL);
  return followed_execveat(file, "", arguments, environment, AT_EMPTY_PATH);
}

}  // namespace

void install_exec_hook() {
  replace_libc_function("execve", followed_execve);
  replace_libc_function("execveat", followed_execveat);
  replace_libc_function("fexecve", followed_fexecve);
}

}  // namespace cairn::guest
