#include "base/readers.h"

#include <sys/stat.h>
#include <sys/xattr.h>

namespace cairn {
namespace {

// If a file has an access control list, its group bits stand for all whom the list names.
constexpr const char* kAccessList = "system.posix_acl_access";

}  // namespace

Readers Readers::of_path(const std::string& path) {
  const char* const name = path == "-" ? "/dev/stdin" : path.c_str();
  Readers readers;
  struct stat file {};
  if (::stat(name, &file) != 0 || !S_ISREG(file.st_mode) || (file.st_mode & S_IRGRP) == 0) {
    return readers;
  }
  readers.is_everyone_ = (file.st_mode & S_IROTH) != 0;
  if (::getxattr(name, kAccessList, nullptr, 0) < 0) readers.group_ = file.st_gid;
  return readers;
}

mode_t Readers::limit(mode_t mode, int copy) const {
  if (is_everyone_) return mode;
  struct stat file {};
  const bool is_same_group = ::fstat(copy, &file) == 0 && group_ == file.st_gid &&
                             ::fgetxattr(copy, kAccessList, nullptr, 0) < 0;
  return mode & (is_same_group ? S_IRWXU | S_IRWXG : S_IRWXU);
}

}  // namespace cairn
