#pragma once

#include <optional>

#include "record/proc/remote_process.h"
#include "record/session/recording_folder.h"

namespace cairn {

class AlreadyRecorded : public Error {
 public:
  explicit AlreadyRecorded(std::uint32_t pid)
      : Error(
            "process {0} is being recorded already; look at it with cairn top {0} or cairn "
            "snapshot {0}",
            pid) {}
};

// The process that the user has named. Making one changes nothing in it.
class Target {
 public:
  // Throws an Error that names the cause and the remedy, if it cannot be attached to.
  explicit Target(std::uint32_t pid);

  std::uint32_t pid() const { return pid_; }
  // As it and its children see themselves.
  std::uint32_t inner_pid() const { return inner_pid_; }
  const std::filesystem::path& folder() const { return folder_; }
  // For the default name of its profile.
  std::string program_name() const;

  std::optional<ForeignOwner> foreign_owner(bool runs_code_from_folder) const;
  bool has_own_pid_namespace() const {
    return namespace_ != std::filesystem::read_symlink("/proc/self/ns/pid");
  }
  // Of a process in the same namespace as this one; 0 if there is none.
  std::uint32_t outer_pid_of(std::uint32_t inner_pid) const;

 private:
  void refuse_if_unsuited() const;
  void refuse_if_recorded() const;

  std::uint32_t pid_;
  std::filesystem::path folder_;
  std::uint32_t inner_pid_ = 0;
  std::filesystem::path namespace_;
  Descriptor lock_;  // Keeps a second `cairn attach` away.
};

}  // namespace cairn
