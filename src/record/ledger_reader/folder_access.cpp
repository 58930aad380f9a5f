#include "record/ledger_reader/folder_access.h"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include <cerrno>
#include <optional>

namespace cairn {
namespace {

// The folder in which a name's last part lies.
class ParentFolder {
 public:
  ParentFolder(const std::filesystem::path& folder, const std::filesystem::path& name)
      : folder_(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)), last_(name.filename()) {
    if (struct stat status{}; folder_ && ::fstat(folder_.get(), &status) == 0)
      owner_.emplace(status.st_uid, status.st_gid);
    for (const std::filesystem::path& part : name.relative_path().parent_path()) {
      if (folder_) folder_ = open(part == ".." ? "" : part.c_str(), O_PATH | O_DIRECTORY);
    }
  }

  int get() const { return folder_.get(); }
  const char* last() const { return last_.c_str(); }
  Descriptor open(const char* part, int flags) const {
    return Descriptor(::openat(get(), part, flags | O_NOFOLLOW | O_CLOEXEC, 0600));
  }

 private:
  Descriptor folder_;
  std::filesystem::path last_;
  std::optional<ActingUser> owner_;
};

void remove_all_below(const std::filesystem::path& folder, int levels) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const ParentFolder parent(folder, entry->path().filename());
    if (::unlinkat(parent.get(), parent.last(), 0) == 0 || levels == 0) continue;
    if (const Descriptor below = parent.open(parent.last(), O_PATH | O_DIRECTORY))
      remove_all_below(path_through(below), levels - 1);
    ::unlinkat(parent.get(), parent.last(), AT_REMOVEDIR);
  }
}

}  // namespace

ActingUser::ActingUser(uid_t user, gid_t group) : is_other_(user != ::geteuid()) {
  if (!is_other_) return;
  group_before_ = static_cast<gid_t>(::setfsgid(group));
  user_before_ = static_cast<uid_t>(::setfsuid(user));
}

ActingUser::~ActingUser() {
  if (!is_other_) return;
  ::setfsuid(user_before_);
  ::setfsgid(group_before_);
}

std::filesystem::path path_through(const Descriptor& descriptor) {
  return "/proc/self/fd/" + std::to_string(descriptor.get());
}

Descriptor open_folder_in(const std::filesystem::path& folder, const std::filesystem::path& name) {
  const ParentFolder parent(folder, name);
  return parent.open(name.empty() ? "." : parent.last(), O_PATH | O_DIRECTORY);
}

Descriptor open_file_in(const std::filesystem::path& folder, const std::filesystem::path& name,
                        int flags) {
  const ParentFolder parent(folder, name);
  if (parent.get() < 0) return {};
  // Merely opening a device can have effects.
  const Descriptor found = parent.open(parent.last(), O_PATH);
  if (!found)
    return (flags & O_CREAT) != 0 ? parent.open(parent.last(), flags | O_EXCL) : Descriptor();
  if (struct stat status{}; ::fstat(found.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    errno = EINVAL;
    return {};
  }
  return Descriptor(
      ::open(path_through(found).c_str(), (flags & ~O_CREAT) | O_CLOEXEC | O_NONBLOCK));
}

bool make_folder_in(const std::filesystem::path& folder, const std::filesystem::path& name) {
  const ParentFolder parent(folder, name);
  return ::mkdirat(parent.get(), parent.last(), 0700) == 0 || errno == EEXIST;
}

bool move_in(const std::filesystem::path& folder, const std::filesystem::path& from,
             const std::filesystem::path& to) {
  const ParentFolder source(folder, from);
  const ParentFolder target(folder, to);
  return ::renameat(source.get(), source.last(), target.get(), target.last()) == 0;
}

void remove_in(const std::filesystem::path& folder, const std::filesystem::path& name) {
  const ParentFolder parent(folder, name);
  ::unlinkat(parent.get(), parent.last(), 0);
}

void remove_all_in(const std::filesystem::path& folder) {
  constexpr int kMostLevels = 4;
  remove_all_below(folder, kMostLevels);
}

}  // namespace cairn
