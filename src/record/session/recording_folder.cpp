#include "record/session/recording_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/own_files.h"
#include "ledger/shared_word.h"
#include "record/ledger_reader/folder_access.h"

namespace cairn {
namespace {

namespace fs = std::filesystem;

// Memory is best, as a disk writes the ledgers back over and over; but a container's is tiny.
constexpr std::uintmax_t kEnoughBytes = std::uintmax_t{1} << 30;

fs::path parent_folder() {
  const char* chosen = std::getenv("TMPDIR");
  if (chosen != nullptr && *chosen != '\0') return fs::absolute(chosen);
  std::error_code error;
  const std::uintmax_t available = fs::space("/dev/shm", error).available;
  return !error && available >= kEnoughBytes && ::access("/dev/shm", W_OK) == 0 ? "/dev/shm"
                                                                                : "/tmp";
}

fs::path recorder_library() {
  fs::path library = guest_library("libcairn-recorder.so");
  if (::access(library.c_str(), R_OK) != 0) {
    throw Error("cannot read the recorder, {}: {}", library.string(), std::strerror(errno));
  }
  return library;
}

void init_launcher_locks(ledger::Session& session) {
  const auto require = [](int error) {
    if (error != 0) throw Error("cannot make a robust mutex: {}", std::strerror(error));
  };
  pthread_mutexattr_t robust;
  ::pthread_mutexattr_init(&robust);
  ::pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
  ::pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
  for (pthread_mutex_t& launcher_lock : session.launcher_locks) {
    require(::pthread_mutex_init(&launcher_lock, &robust));
  }
  require(::pthread_mutex_lock(&session.launcher_locks.front()));
}

}  // namespace

RecordingFolder::RecordingFolder(const ledger::Settings& settings,
                                 const std::vector<std::string>& skipped_programs,
                                 const std::optional<ForeignOwner>& owner)
    : settings_(settings) {
  std::string patterns;
  for (const std::string& pattern : skipped_programs) {
    if (!pattern.empty()) patterns += pattern + '\0';
  }
  if (patterns.size() >= sizeof session_->skipped_programs) {
    throw Error("the patterns of programs to skip are longer than {} bytes in all",
                sizeof session_->skipped_programs - 1);
  }
  owner ? create_for(*owner) : create_own();
  create_session();
  session_->magic = ledger::kLayoutMagic;
  session_->settings = settings;
  std::ranges::copy(patterns, session_->skipped_programs.begin());
  session_->start_nanoseconds = monotonic_nanoseconds();
  try {
    init_launcher_locks(*session_);
  } catch (const Error&) {
    remove();
    throw;
  }
}

void RecordingFolder::create_own() {
  const fs::path parent = parent_folder();
  std::string name = (parent / "cairn-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) {
    throw Error("cannot record into {}: {}; set TMPDIR to a writable folder", parent.string(),
                std::strerror(errno));
  }
  inner_path_ = path_ = fs::canonical(name);  // As /proc/PID/maps gives it.
}

void RecordingFolder::create_for(const ForeignOwner& owner) {
  constexpr std::array kPlaces = {"/dev/shm", "/tmp", "/var/tmp", "/run"};
  for (const std::uintmax_t least_bytes : {kEnoughBytes, std::uintmax_t{0}}) {
    for (const fs::path place : kPlaces) {
      Descriptor parent = open_folder_in(owner.root, place);
      struct statvfs mount {};
      if (!parent || ::fstatvfs(parent.get(), &mount) != 0 ||
          mount.f_bavail * mount.f_frsize <= least_bytes ||
          (owner.runs_code_from_folder && (mount.f_flag & ST_NOEXEC) != 0)) {
        continue;
      }
      const ActingUser user(owner.user, owner.group);
      std::string name = path_through(parent) / "cairn-XXXXXX";
      if (::mkdtemp(name.data()) == nullptr) continue;
      foreign_ = Descriptor(::open(name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
      if (struct stat made{}; ::fstat(foreign_.get(), &made) != 0 || made.st_uid != owner.user) {
        ::rmdir(name.c_str());
        throw Error("cannot make a folder for user {} in {}; run cairn as root", owner.user,
                    place.string());
      }
      foreign_parent_ = std::move(parent);
      path_ = path_through(foreign_);
      inner_path_ = place / fs::path(name).filename();
      return;
    }
  }
  throw Error(
      "the process can write to none of {}{}, and the recording needs a folder; mount a tmpfs on "
      "one of them",
      fmt::join(kPlaces, ", "), owner.runs_code_from_folder ? " (without noexec)" : "");
}

void RecordingFolder::create_session() {
  const Descriptor file = open_file_in(path_, ledger::kSessionFileName, O_RDWR | O_CREAT);
  // With its room claimed now, no store into it can meet a full disk.
  int error = file ? ::posix_fallocate(file.get(), 0, sizeof *session_) : errno;
  void* mapping =
      ::mmap(nullptr, sizeof *session_, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (error == 0 && mapping == MAP_FAILED) error = errno;
  if (error != 0) {
    remove();
    throw Error("cannot record into {}: {}; {}", inner_path_.parent_path().string(),
                std::strerror(error),
                error == EFBIG ? "raise ulimit -f" : "set TMPDIR to a folder with room");
  }
  session_ = static_cast<ledger::Session*>(mapping);
}

// The session stays mapped: the kernel marks the launcher_locks through it when this process ends.
RecordingFolder::~RecordingFolder() { remove(); }

void RecordingFolder::remove() {
  std::error_code ignored;
  if (!link_.empty() && fs::read_symlink(link_, ignored) == path_) fs::remove(link_, ignored);
  if (path_.empty()) return;
  remove_in(path_, ledger::kSessionFileName);  // First, so that a reader can tell.
  remove_all_in(path_);
  ::rmdir((is_foreign() ? path_through(foreign_parent_) / inner_path_.filename() : path_).c_str());
}

std::string RecordingFolder::preload_path() const {
  // LD_PRELOAD has no quoting.
  const auto can_be_listed = [](const fs::path& path) {
    return path.native().find_first_of(": $") == std::string::npos;
  };
  const fs::path library = recorder_library();
  if (can_be_listed(library)) return library;
  // The whole folder is linked, since the recorder loads other libraries from beside itself.
  const fs::path link = path_ / "lib" / library.filename();
  if (!can_be_listed(link)) {
    throw Error("the paths of both cairn and TMPDIR have a space or a colon; change TMPDIR");
  }
  fs::create_directory_symlink(library.parent_path(), link.parent_path());
  return link;
}

std::vector<std::string> RecordingFolder::environment(bool is_recorded) const {
  constexpr std::string_view kPreload = "LD_PRELOAD=";
  const std::string folder_variable = std::string(ledger::kFolderVariable) + '=';
  std::vector<std::string> entries;
  std::string others;
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view entry = *next;
    if (is_recorded && entry.starts_with(kPreload)) {
      others = fmt::format(":{}", entry.substr(kPreload.size()));
    } else if (!is_recorded || !entry.starts_with(folder_variable)) {
      entries.emplace_back(entry);
    }
  }
  if (is_recorded) {
    entries.push_back(fmt::format("{}{}{}", kPreload, preload_path(), others));
    entries.push_back(folder_variable + path_.string());
  }
  return entries;
}

std::error_code RecordingFolder::link_from(const fs::path& link) {
  std::error_code error;
  if (fs::is_symlink(link, error)) fs::remove(link, error);
  fs::create_symlink(path_, link, error);
  if (!error) link_ = fs::absolute(link);
  return error;
}

RecordingFolder::LinkState RecordingFolder::link_state() const {
  if (link_.empty()) return LinkState::never_made;
  std::error_code error;
  const fs::path target = fs::read_symlink(link_, error);
  if (error) return LinkState::removed;
  return target == path_ ? LinkState::intact : LinkState::taken;
}

void RecordingFolder::wait(std::uint32_t wake_count, std::chrono::nanoseconds limit) const {
  constexpr long kSecond = 1'000'000'000;
  const timespec timeout{limit.count() / kSecond, limit.count() % kSecond};
  ::syscall(SYS_futex, &session_->wake_count, FUTEX_WAIT, wake_count, &timeout);
}

void RecordingFolder::wake_launcher() const {
  ledger::increment(session_->wake_count);
  ::syscall(SYS_futex, &session_->wake_count, FUTEX_WAKE, 1);
}

void RecordingFolder::take_over() const {
  std::ignore = ::pthread_mutex_trylock(&session_->launcher_locks.back());
}

void RecordingFolder::let_go() {
  path_.clear();
  link_.clear();
}

}  // namespace cairn
