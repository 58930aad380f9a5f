#include "base/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <string>
#include <tuple>

#include "base/blocked_signals.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/plain_text.h"

namespace cairn {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const fs::path& path, int error) {
  throw Error("cannot write {}: {}", path.string(), std::strerror(error));
}

// In a user namespace, root's files show as another user's. That one also owns "/".
bool is_own_or_roots(const struct stat& file) {
  struct stat top {};
  return file.st_uid == ::geteuid() || file.st_uid == 0 ||
         (::stat("/", &top) == 0 && file.st_uid == top.st_uid);
}

// The file that a chain of links ends at, which need not exist yet.
fs::path link_target(const fs::path& path) {
  constexpr int kMaxLinks = 40;
  fs::path target = path;
  std::error_code error;
  struct stat link {};
  for (int links = 0; ::lstat(target.c_str(), &link) == 0 && S_ISLNK(link.st_mode); ++links) {
    if (links == kMaxLinks) cannot_write(path, ELOOP);
    if (!is_own_or_roots(link)) {
      throw Error("cannot write {}: {} is another user's link; remove it, or choose another name",
                  path.string(), target.string());
    }
    target = target.parent_path() / fs::read_symlink(target, error);
    if (error) cannot_write(path, error.value());
  }
  return target;
}

bool is_stream(const fs::path& path) {
  link_target(path);  // For its refusals.
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

void write_all(const Descriptor& file, std::string_view content, const fs::path& path) {
  while (!content.empty()) {
    const ssize_t written = ::write(file.get(), content.data(), content.size());
    if (written < 0 && errno != EINTR) cannot_write(path, errno);
    if (written > 0) content.remove_prefix(static_cast<std::size_t>(written));
  }
}

// A new file beside its target. It has no name until it is whole, so that not even SIGKILL leaves
// it behind. On a file system that cannot do that, signals wait until it is published or removed.
class Draft {
 public:
  explicit Draft(const fs::path& path) : path_(path), target_(link_target(path)) {
    struct stat existing {};
    if (::stat(target_.c_str(), &existing) == 0) {
      if (S_ISDIR(existing.st_mode)) cannot_write(path, EISDIR);
      if (::access(target_.c_str(), W_OK) != 0) cannot_write(path, errno);
      create();
      // Only a member can keep the group. For any other, the limit takes the group's rights away.
      std::ignore = ::fchown(file_.get(), static_cast<uid_t>(-1), existing.st_gid);
      mode_ = Readers::of_path("." / target_).limit(existing.st_mode & ACCESSPERMS, file_.get());
    } else if (errno != ENOENT || !target_.has_filename()) {
      cannot_write(path, errno);
    } else {
      create();
      const mode_t mask = ::umask(0);
      ::umask(mask);
      mode_ = DEFFILEMODE & ~mask;
    }
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (!name_.empty()) ::unlink(name_.c_str());
  }

  void write(std::string_view content, const std::vector<Readers>& sources) {
    write_all(file_, content, path_);
    // NFS reports a full disk or quota only when a descriptor is closed.
    const int copy = ::fcntl(file_.get(), F_DUPFD_CLOEXEC, 0);
    if (copy < 0 || ::close(copy) != 0) cannot_write(path_, errno);
    for (const Readers& readers : sources) mode_ = readers.limit(mode_, file_.get());
    // A file system without modes refuses this. On any other, the file would stay private.
    ::fchmod(file_.get(), mode_);
  }

  void publish() {
    if (name_.empty()) {
      const std::string name = random_name();
      if (::linkat(AT_FDCWD, path_in_proc().c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) !=
          0) {
        cannot_write(path_, errno);
      }
      name_ = name;
    }
    if (::rename(name_.c_str(), target_.c_str()) != 0) cannot_write(path_, errno);
    name_.clear();
  }

 private:
  void create() {
    const fs::path folder = target_.parent_path() / ".";
    file_ = Descriptor(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
    if (file_ && ::access(path_in_proc().c_str(), F_OK) == 0) return;
    const std::string name = random_name();
    const int named = ::open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (named < 0) cannot_write(path_, errno);
    file_ = Descriptor(named);
    name_ = name;
  }

  std::string path_in_proc() const { return fmt::format("/proc/self/fd/{}", file_.get()); }
  std::string random_name() const {
    return target_.parent_path() / fmt::format(".cairn-{:08x}", std::random_device()());
  }

  BlockedSignals blocked_;
  fs::path path_;
  fs::path target_;
  std::string name_;
  Descriptor file_;
  mode_t mode_ = 0;
};

void write_stream(const fs::path& path, std::string_view content) {
  // Only the kernel can follow a link such as /dev/stdout to its pipe.
  const int links = link_target(path) == path ? O_NOFOLLOW : 0;
  const Descriptor stream(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | links));
  if (!stream) cannot_write(path, errno);
  if (::isatty(stream.get()) != 0) return write_all(stream, printable_lines(content), path);
  write_all(stream, content, path);
}

}  // namespace

void check_output_file(const fs::path& path) {
  if (!is_stream(path)) {
    const Draft trial(path);
  } else if (::access(path.c_str(), W_OK) != 0) {
    cannot_write(path, errno);
  }
}

void write_output_file(const fs::path& path, std::string_view content,
                       const std::vector<Readers>& sources) {
  if (is_stream(path)) return write_stream(path, content);
  Draft draft(path);
  draft.write(content, sources);
  draft.publish();
}

bool write_output_file_if(const std::function<bool()>& may_replace, const fs::path& path,
                          std::string_view content, const std::vector<Readers>& sources) {
  if (is_stream(path)) {
    write_stream(path, content);
    return true;
  }
  Draft draft(path);
  draft.write(content, sources);
  if (!may_replace()) return false;
  draft.publish();
  return true;
}

}  // namespace cairn
