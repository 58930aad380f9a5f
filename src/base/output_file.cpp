#include "base/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>

#include "base/descriptor.h"
#include "base/error.h"

namespace cairn {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const fs::path& path, int error) {
  throw Error("cannot write {}: {}", path.string(), std::strerror(error));
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

// The file that a chain of links ends at, which need not exist yet.
fs::path link_target(const fs::path& path) {
  constexpr int kMaxLinks = 40;
  fs::path target = path;
  std::error_code ignored;
  for (int links = 0; fs::is_symlink(target, ignored); ++links) {
    if (links == kMaxLinks) cannot_write(path, ELOOP);
    target = target.parent_path() / fs::read_symlink(target, ignored);
  }
  return target;
}

void write_all(const Descriptor& file, std::string_view content, const fs::path& path) {
  while (!content.empty()) {
    const ssize_t written = ::write(file.get(), content.data(), content.size());
    if (written < 0 && errno != EINTR) cannot_write(path, errno);
    if (written > 0) content.remove_prefix(static_cast<std::size_t>(written));
  }
}

// A new file beside its target, removed unless it gets published.
class Draft {
 public:
  explicit Draft(const fs::path& path) : path_(path), target_(link_target(path)) {
    struct stat existing {};
    if (::stat(target_.c_str(), &existing) == 0) {
      if (S_ISDIR(existing.st_mode)) cannot_write(path, EISDIR);
      if (::access(target_.c_str(), W_OK) != 0) cannot_write(path, errno);
      mode_ = existing.st_mode & ACCESSPERMS;
    } else if (errno != ENOENT || !target_.has_filename()) {
      cannot_write(path, errno);
    } else {
      const mode_t mask = ::umask(0);
      ::umask(mask);
      mode_ = DEFFILEMODE & ~mask;
    }
    name_ = (target_.parent_path() / ".cairn-XXXXXX").string();
    file_ = Descriptor(::mkostemp(name_.data(), O_CLOEXEC));
    if (!file_) cannot_write(path, errno);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (!name_.empty()) ::unlink(name_.c_str());
  }

  void publish(std::string_view content) {
    write_all(file_, content, path_);
    // A file system without modes refuses this, and the content is no worse for it.
    ::fchmod(file_.get(), mode_);
    if (::rename(name_.c_str(), target_.c_str()) != 0) cannot_write(path_, errno);
    name_.clear();
  }

 private:
  fs::path path_;
  fs::path target_;
  std::string name_;
  Descriptor file_;
  mode_t mode_ = 0;
};

}  // namespace

void check_output_file(const fs::path& path) {
  if (!is_stream(path)) {
    const Draft trial(path);
  } else if (::access(path.c_str(), W_OK) != 0) {
    cannot_write(path, errno);
  }
}

void write_output_file(const fs::path& path, std::string_view content) {
  if (!is_stream(path)) {
    Draft(path).publish(content);
    return;
  }
  const Descriptor stream(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
  if (!stream) cannot_write(path, errno);
  write_all(stream, content, path);
}

}  // namespace cairn
