#include "record/launch/program.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <sstream>

#include "base/descriptor.h"

namespace cairn {
namespace {

std::string start_problem(const std::string& program, int error) {
  if (error == EISDIR) return "it is a directory, and so not executable";
  if (error == EACCES) return "it is not executable (permission denied)";
  if (error != ENOENT) return std::strerror(error);
  const bool exists = ::access(program.c_str(), F_OK) == 0;
  if (program.find('/') == std::string::npos) {
    return "no such program on the PATH" + (exists ? "; did you mean ./" + program + "?" : "");
  }
  return exists ? "its interpreter or loader was not found (does its #! line end in CRLF?)"
                : "no such program";
}

// 0 if the file can be executed.
int execution_error(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return errno == ENOTDIR ? ENOENT : errno;
  if (S_ISDIR(status.st_mode)) return EISDIR;
  return S_ISREG(status.st_mode) && ::access(path.c_str(), X_OK) == 0 ? 0 : EACCES;
}

class InspectedFile {
 public:
  explicit InspectedFile(const char* path)
      : path_(path), file_(::open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}

  bool read(void* into, std::size_t bytes, std::uint64_t offset) const {
    return ::pread(file_.get(), into, bytes, static_cast<off_t>(offset)) ==
           static_cast<ssize_t>(bytes);
  }
  bool is_privileged() const {
    struct stat status {};
    return (::stat(path_.c_str(), &status) == 0 &&
            ledger::changes_identity(status, ::getuid(), ::getgid())) ||
           (::getuid() != 0 && ::getxattr(path_.c_str(), "security.capability", nullptr, 0) > 0);
  }

 private:
  std::string path_;
  Descriptor file_;
};

}  // namespace

StartError::StartError(const std::string& program, int error)
    : Error("cannot run {}: {}", program, start_problem(program, error)),
      exit_status_(error == ENOENT ? 127 : 126) {}

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (const int error = execution_error(name)) throw StartError(name, error);
    return name;
  }
  const char* search_path = std::getenv("PATH");
  std::istringstream folders(std::string(search_path == nullptr ? "/bin:/usr/bin" : search_path) +
                             ':');
  int error = ENOENT;
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    const int found = execution_error(path);
    if (found == 0) return path;
    if (found == EACCES && ::access(path.c_str(), F_OK) == 0) error = EACCES;
  }
  throw StartError(name, error);
}

ledger::Recordability recordability_of_program(const std::string& path) {
  return ledger::recordability_of<InspectedFile>(path.c_str());
}

}  // namespace cairn
