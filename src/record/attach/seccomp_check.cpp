#include "record/attach/seccomp_check.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

#include "ledger/recordability.h"
#include "ledger/seccomp_filter.h"
#include "record/trace/tracee.h"

namespace cairn {
namespace {

using SeccompFilter = std::vector<sock_filter>;

struct NeededCall {
  const char* name;
  int number;
  std::array<std::uint64_t, 4> arguments{};
};

// Those of the stub, the loader and the allocator, and those without which nothing is recorded. The
// recorder itself tries every call of its own on the filters first.
constexpr auto kNeededCalls = std::to_array<NeededCall>({
    {"memfd_create", SYS_memfd_create, {0, MFD_CLOEXEC}},
    {"openat", SYS_openat, {0, 0, O_RDONLY | O_CLOEXEC}},
    {"openat", SYS_openat, {0, 0, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC | O_NOFOLLOW}},
    {"read", SYS_read, {3}},
    {"pread64", SYS_pread64, {3}},
    {"fstat", SYS_fstat, {3}},
    {"newfstatat", SYS_newfstatat, {3, 0, 0, AT_EMPTY_PATH}},
    {"close", SYS_close, {3}},
    {"mmap", SYS_mmap, {0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS}},
    {"mmap of code",
     SYS_mmap,
     {0, 0, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED | MAP_DENYWRITE}},
    {"mprotect", SYS_mprotect, {0, 0, PROT_READ | PROT_WRITE}},
    {"mprotect of code", SYS_mprotect, {0, 0, PROT_READ | PROT_EXEC}},
    {"munmap", SYS_munmap},
    {"madvise", SYS_madvise, {0, 0, MADV_WIPEONFORK}},
    {"brk", SYS_brk},
    {"futex", SYS_futex, {0, FUTEX_WAIT_PRIVATE}},
    {"getpid", SYS_getpid},
    {"gettid", SYS_gettid},
    {"flock", SYS_flock, {3}},
    {"ftruncate", SYS_ftruncate, {3}},
    {"rt_sigprocmask", SYS_rt_sigprocmask, {SIG_SETMASK}},
    {"rt_sigreturn", SYS_rt_sigreturn},
    {"restart_syscall", SYS_restart_syscall},
});

void require_needed_calls(const SeccompFilter& filter, std::uint32_t pid) {
  const auto processor =
      static_cast<std::uint32_t>(__ehdr_start.e_machine | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE);
  for (const auto& [name, number, arguments] : kNeededCalls) {
    seccomp_data call{number, processor};
    std::ranges::copy(arguments, call.args);
    if (!ledger::is_allowed_by(filter, call)) {
      throw Error(
          "process {} has a seccomp filter that forbids {}, and might be killed for it; allow that "
          "call, or start it with cairn run",
          pid, name);
    }
  }
}

// False if the kernel refuses: it wants CAP_SYS_ADMIN, and a tracer that has no filter itself.
bool add_filters_of(std::uint32_t thread, std::vector<SeccompFilter>& filters) {
  for (long index = 0;; ++index) {
    SeccompFilter filter(BPF_MAXINSNS);
    const long length = ::ptrace(PTRACE_SECCOMP_GET_FILTER, thread, index, filter.data());
    if (length <= 0) return errno == ENOENT || errno == ESRCH;
    filter.resize(static_cast<std::size_t>(length));
    const auto is_same = [&](const SeccompFilter& known) {
      return std::ranges::equal(std::as_bytes(std::span(known)), std::as_bytes(std::span(filter)));
    };
    if (std::ranges::none_of(filters, is_same)) filters.push_back(std::move(filter));
  }
}

}  // namespace

std::vector<sock_filter> checked_seccomp_filters(const RemoteProcess& process) {
  const ProcStatus own("/proc/self");
  std::vector<SeccompFilter> filters;
  for (const std::uint32_t thread : process.threads()) {
    const ProcStatus status(process.folder_of(thread));
    if (status.number("Seccomp") == SECCOMP_MODE_DISABLED) continue;
    if (status.number("Seccomp") == SECCOMP_MODE_STRICT) {
      throw Error(
          "process {} is in seccomp's strict mode, which would kill it for any call of cairn's; "
          "run it without",
          process.pid());
    }
    // In one container, both have its filters. Those then allow the calls, as they allow ptrace.
    const bool has_cairns = own.number("Seccomp") == SECCOMP_MODE_FILTER &&
                            !own.field("Seccomp_filters").empty() &&
                            own.field("Seccomp_filters") == status.field("Seccomp_filters") &&
                            std::filesystem::read_symlink("/proc/self/ns/mnt") ==
                                read_symlink(process.folder() / "ns/mnt");
    if (has_cairns) continue;
    const std::unique_ptr<Tracee> tracee = Tracee::interrupt(process, thread);
    const auto stop = tracee ? tracee->await_interrupt(TraceClock::now() + std::chrono::seconds(3))
                             : Tracee::Stop::gone;
    if (stop == Tracee::Stop::none ||
        (stop != Tracee::Stop::gone && !add_filters_of(thread, filters))) {
      throw Error(
          "process {} has a seccomp filter that cairn cannot read, and that might kill it; run "
          "cairn as root, outside any sandbox",
          process.pid());
    }
  }
  std::vector<sock_filter> words;
  for (const SeccompFilter& filter : filters) {
    require_needed_calls(filter, process.pid());
    words.push_back({.k = static_cast<std::uint32_t>(filter.size())});
    words.insert(words.end(), filter.begin(), filter.end());
  }
  return words;
}

}  // namespace cairn
