#include "record/proc/remote_process.h"

#include <fcntl.h>
#include <linux/capability.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <sstream>

namespace cairn {

std::vector<std::uint32_t> threads_of(std::uint32_t pid) {
  std::vector<std::uint32_t> ids;
  std::error_code error;
  for (std::filesystem::directory_iterator task(proc_folder(pid) / "task", error), end;
       !error && task != end; task.increment(error)) {
    ids.push_back(static_cast<std::uint32_t>(std::stoul(task->path().filename())));
  }
  return ids;
}

ProcStatus::ProcStatus(const std::filesystem::path& folder) {
  std::ostringstream text;
  text << '\n' << std::ifstream(folder / "status").rdbuf();
  text_ = std::move(text).str();
}

std::string_view ProcStatus::field(std::string_view name) const {
  const std::size_t label = text_.find(fmt::format("\n{}:\t", name));
  if (label == std::string::npos) return {};
  const std::string_view rest = std::string_view(text_).substr(label + name.size() + 3);
  return rest.substr(0, rest.find('\n'));
}

std::vector<std::uint64_t> ProcStatus::numbers(std::string_view name, int base) const {
  std::istringstream words{std::string(field(name))};
  std::vector<std::uint64_t> values;
  for (std::uint64_t value = 0; words >> std::setbase(base) >> value;) values.push_back(value);
  return values;
}

std::uint64_t ProcStatus::number(std::string_view name, int base) const {
  const std::vector<std::uint64_t> values = numbers(name, base);
  return values.empty() ? 0 : values.back();
}

RemoteProcess::RemoteProcess(std::uint32_t pid) : pid_(pid), folder_(proc_folder(pid)) {
  const ProcStatus status(folder_);
  if (status.field("State").empty()) throw Error("there is no process {}", pid);
  if (const std::uint64_t group = status.number("Tgid"); group != pid) {
    throw Error("{} is a thread; name its process, {}", pid, group);
  }
  if (!status.is_alive()) {
    folder_ = memory_folder_of(pid);
    if (folder_ == proc_folder(pid)) throw ProcessEnded(pid);
  }
  memory_ = Descriptor(::open((folder_ / "mem").c_str(), O_RDWR | O_CLOEXEC));
  if (!memory_ && (errno == EACCES || errno == EPERM)) explain_refusal(folder_);
  if (!memory_ || status.field("VmSize").empty() == status.is_alive()) {
    throw Error("process {} has ended, or is the kernel's", pid);
  }
}

void RemoteProcess::explain_refusal(const std::filesystem::path& thread_folder) const {
  const ProcStatus status(thread_folder);
  if (const std::uint64_t tracer = status.number("TracerPid")) {
    throw Error("process {} is being traced by process {} ({}); end that first", pid_, tracer,
                ProcStatus(proc_folder(tracer)).field("Name"));
  }
  int scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
  if (scope == 3) {
    throw Error(
        "Yama forbids all tracing (kernel.yama.ptrace_scope is 3) until the next boot; "
        "start the program with cairn run");
  }
  if ((ProcStatus("/proc/self").number("CapEff", 16) >> CAP_SYS_PTRACE & 1) != 0) {
    throw Error(
        "the system forbids tracing process {}: SELinux, AppArmor or cairn's own seccomp "
        "filter denies ptrace, or the process is outside cairn's user namespace",
        pid_);
  }
  const char* const remedy = ::geteuid() == 0
                                 ? "give cairn CAP_SYS_PTRACE (docker --cap-add=SYS_PTRACE)"
                                 : "run cairn as root, or with CAP_SYS_PTRACE";
  const auto is_own = [](std::uint64_t user) { return user == ::getuid(); };
  if (!std::ranges::all_of(status.numbers("Uid"), is_own)) {
    throw Error("process {} is another user's; {}", pid_, remedy);
  }
  if (scope == 0) {
    throw Error("process {} has capabilities that cairn lacks, or has made itself undumpable; {}",
                pid_, remedy);
  }
  throw Error(
      "Yama forbids tracing process {} (kernel.yama.ptrace_scope is {}); {}, or set that to 0",
      pid_, scope, remedy);
}

std::filesystem::path RemoteProcess::folder_of(std::uint32_t thread) const {
  return fmt::format("/proc/{}/task/{}", pid_, thread);
}

std::vector<std::uint32_t> RemoteProcess::threads() const { return threads_of(pid_); }

std::filesystem::path memory_folder_of(std::uint32_t pid) {
  for (const std::uint32_t thread : threads_of(pid)) {
    if (ProcStatus(proc_folder(thread)).is_alive()) return proc_folder(thread);
  }
  return proc_folder(pid);
}

std::uint32_t outer_pid_in(const std::filesystem::path& pid_namespace, std::uint32_t inner_pid) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (read_symlink(entry->path() / "ns/pid", ignored) != pid_namespace) continue;
    const ProcStatus status(entry->path());
    if (status.number("NSpid") == inner_pid)
      return static_cast<std::uint32_t>(status.number("Pid"));
  }
  return 0;
}

RemoteMappings RemoteProcess::mappings() const {
  RemoteMappings all = mappings_in(folder_);
  if (all.empty()) throw ProcessEnded(pid_);
  return all;
}

// While the memory exists, an address that is not mapped gives an error, and not the file's end.
bool RemoteProcess::has_ended() const {
  char byte = 0;
  return ::pread(memory_.get(), &byte, 1, 0) == 0;
}

std::size_t RemoteProcess::read_some(std::uint64_t address, std::span<std::byte> into) const {
  const ssize_t got = ::pread(memory_.get(), into.data(), into.size(), static_cast<off_t>(address));
  return static_cast<std::size_t>(std::max<ssize_t>(got, 0));
}

void RemoteProcess::fail_at(std::uint64_t address, const char* verb) const {
  if (has_ended()) throw ProcessEnded(pid_);
  throw Error("cannot {} the memory of process {} at {:#x}", verb, pid_, address);
}

void RemoteProcess::read_bytes(std::uint64_t address, std::span<std::byte> into) const {
  if (read_some(address, into) != into.size()) fail_at(address, "read");
}

void RemoteProcess::write_bytes(std::uint64_t address, std::span<const std::byte> bytes) const {
  if (::pwrite(memory_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) !=
      std::ssize(bytes)) {
    fail_at(address, "write to");
  }
}

std::string RemoteProcess::read_text(std::uint64_t address, std::size_t most) const {
  std::string text(most, '\0');
  text.resize(read_some(address, std::as_writable_bytes(std::span(text))));
  return text.substr(0, text.find('\0'));
}

}  // namespace cairn
