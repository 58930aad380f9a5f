#include "record/attach/target.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <utility>

#include "record/launch/program.h"
#include "record/session/process_files.h"

namespace cairn {

namespace fs = std::filesystem;

Target::Target(std::uint32_t pid) : pid_(pid), folder_(proc_folder(pid)) {
  if (std::cmp_equal(pid, ::getpid())) throw Error("process {} is this cairn itself", pid);
  // Reading its files takes less than tracing it does.
  if (ProcStatus(folder_).number("Tgid") != pid || ::access((folder_ / "exe").c_str(), F_OK) != 0) {
    folder_ = RemoteProcess(pid).folder();
  }
  const ProcStatus status(proc_folder(pid));
  inner_pid_ = static_cast<std::uint32_t>(status.number("NSpid"));
  namespace_ = fs::read_symlink(folder_ / "ns/pid");
  refuse_if_unsuited();
  // Whoever can open a file can lock it, and other users cannot open this one.
  lock_ = Descriptor(::open((folder_ / "environ").c_str(), O_RDONLY | O_CLOEXEC));
  refuse_if_recorded();
}

void Target::refuse_if_unsuited() const {
  if (ProcStatus(folder_).state() == 'T')
    throw Error("process {0} is stopped; let it go on first: kill -CONT {0}", pid_);
  using ledger::Recordability;
  const fs::path program = folder_ / "exe";
  // The loader is static too, and may have been run as a program.
  const bool is_loader = fs::read_symlink(program).filename().native().starts_with("ld-");
  const Recordability kind = recordability_of_program(program);
  if (kind == Recordability::is_static && !is_loader) {
    throw Error(
        "process {} is statically linked, so nothing can be loaded into it; link it dynamically",
        pid_);
  }
  if (kind == Recordability::other_cpu) {
    throw Error(
        "process {} is a 32-bit program, or one for another processor; build it for this one, with "
        "64 bits",
        pid_);
  }
  if (kind == Recordability::other_libc)
    throw Error("process {} uses musl; build it with glibc, which cairn needs", pid_);
}

void Target::refuse_if_recorded() const {
  const bool is_locked = ::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  const auto is_preloaded = [](const RemoteMapping& mapping) {
    return !mapping.path.starts_with("/memfd:") &&
           mapping.path.find("/libcairn-recorder.so") != std::string::npos;
  };
  if (is_locked || std::ranges::any_of(mappings_in(folder_), is_preloaded))
    throw AlreadyRecorded(pid_);
}

std::string Target::program_name() const {
  std::string name(ProcStatus(folder_).field("Name"));
  // The process chooses its name, and this becomes a file's.
  std::ranges::replace_if(
      name,
      [](unsigned char letter) {
        return std::isalnum(letter) == 0 && letter != '-' && letter != '+';
      },
      '_');
  return name.starts_with('-') ? '_' + name : name;
}

std::optional<ForeignOwner> Target::foreign_owner(bool runs_code_from_folder) const {
  const ProcStatus status(folder_);
  const auto user = static_cast<uid_t>(status.number("Uid"));
  if (user == ::geteuid() && shares_root_with(folder_)) return std::nullopt;
  return ForeignOwner{folder_ / "root", user, static_cast<gid_t>(status.number("Gid")),
                      runs_code_from_folder};
}

std::uint32_t Target::outer_pid_of(std::uint32_t inner_pid) const {
  return inner_pid == inner_pid_ ? pid_ : outer_pid_in(namespace_, inner_pid);
}

}  // namespace cairn
