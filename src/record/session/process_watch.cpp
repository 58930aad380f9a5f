#include "record/session/process_watch.h"
#include <fmt/core.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <climits>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>
#include "ledger/shared_word.h"
#include "record/proc/remote_process.h"
#include "record/session/recording_folder.h"

namespace cairn {

std::vector<ledger::Notice> NoticeReader::read(const ledger::Session& session) {
  const auto capacity = static_cast<std::uint32_t>(session.notices.size());
  const std::uint32_t written = ledger::load(session.notices_written);
  if (written - next_ > capacity) {
    has_lost_any_ = true;
    next_ = written - capacity;
  }
  std::vector<std::uint32_t> numbers = std::exchange(unfinished_, {});
  while (next_ != written) numbers.push_back(next_++);

  std::vector<ledger::Notice> notices;
  for (const std::uint32_t number : numbers) {
    const ledger::Notice& notice = session.notices[number % capacity];
    if (written - number > capacity) {
      has_lost_any_ = true;
    } else if (ledger::load(notice.serial) != number + 1) {
      unfinished_.push_back(number);
    } else {
      notices.push_back(notice);
      // A seccomp filter may deny its writer the time.
      if (notice.nanoseconds == 0) notices.back().nanoseconds = monotonic_nanoseconds();
    }
  }
  return notices;
}

void NoticeReader::acknowledge(ledger::Session& session) const {
  if (ledger::load(session.notices_read) == next_) return;
  ledger::publish(session.notices_read, next_);
  // If this fails, they wake by their own timeout.
  ::syscall(SYS_futex, &session.notices_read, FUTEX_WAKE, INT_MAX);
}

namespace {

bool environment_has(const std::filesystem::path& process, std::string_view mark) {
  std::ifstream entries(process / "environ");
  for (std::string entry; std::getline(entries, entry, '\0');) {
    if (entry.find(mark) != std::string::npos) return true;
  }
  return false;
}

// Empty if the process has gone.
std::string read_process_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return std::move(text).str();
}

// The first version of struct pidfd_info, which older headers lack.
struct PidfdInfo {
  std::uint64_t mask;
  std::uint64_t cgroup;
  std::array<std::uint32_t, 11> ids;
  std::int32_t wait_status;
};

std::optional<int> kept_wait_status(int pidfd) {
  constexpr std::uint64_t kExit = 1 << 3;  // PIDFD_INFO_EXIT
  PidfdInfo info{.mask = kExit};
  const bool has_status =
      ::ioctl(pidfd, _IOWR(0xff, 11, PidfdInfo), &info) == 0 && (info.mask & kExit) != 0;
  return has_status ? std::optional(info.wait_status) : std::nullopt;
}

}  // namespace

std::optional<ProcessState> inspect_process(std::uint32_t pid) {
  std::error_code error;
  if (std::filesystem::read_symlink("/proc/self", error) != std::to_string(::getpid())) return {};
  const std::string text = read_process_file(fmt::format("/proc/{}/stat", pid));
  const std::string status = read_process_file(fmt::format("/proc/{}/status", pid));
  const ledger::ProcessStat stat(text);
  if (!stat.is_valid()) return {};
  constexpr std::string_view kCaught = "\nSigCgt:\t";
  const std::size_t line = status.find(kCaught);
  ProcessState state{
      .name = std::string(stat.name()),
      .report = stat.report(line == std::string::npos ? "" : status.substr(line + kCaught.size())),
      .is_exiting = stat.is_exiting(),
      .start_ticks = stat.number(stat.kStartTicks)};
  // For a user who may not inspect the process, the status reads as 0 and this link is refused.
  const auto space = std::filesystem::read_symlink(fmt::format("/proc/{}/ns/pid", pid), error);
  if (error) return state;
  if (stat.is_zombie()) state.wait_status = stat.number(stat.kWaitStatus);
  state.has_other_pid = space != std::filesystem::read_symlink("/proc/self/ns/pid", error);
  return state;
}

std::vector<std::uint32_t> children_of(std::uint32_t pid) {
  std::vector<std::uint32_t> children;
  for (const std::uint32_t thread : threads_of(pid)) {
    std::istringstream list(
        read_process_file(fmt::format("/proc/{}/task/{}/children", pid, thread)));
    for (std::uint32_t child = 0; list >> child;) children.push_back(child);
  }
  return children;
}

bool ProcessWatch::add(std::uint32_t pid, Age age) {
  if (has(pid)) return true;
  Descriptor pidfd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  // Leave enough descriptors for the ledgers.
  if (!pidfd || pidfd.get() > ::getdtablesize() / 2) return false;
  const auto own_pid = static_cast<std::uint32_t>(::getpid());
  if (!launcher_) launcher_ = inspect_process(own_pid);
  const std::string text = read_process_file(fmt::format("/proc/{}/stat", pid));
  const ledger::ProcessStat stat(text);
  if (pid == own_pid || (age != Age::any && launcher_ && stat.is_valid() &&
                         stat.number(stat.kStartTicks) < launcher_->start_ticks)) {
    return false;
  }
  pidfds_.emplace(pid, std::move(pidfd));
  return true;
}

std::vector<ProcessWatch::Ended> ProcessWatch::take_ended() {
  std::vector<pollfd> polled;
  polled.reserve(pidfds_.size());
  for (const auto& [pid, pidfd] : pidfds_) polled.push_back({pidfd.get(), POLLIN, 0});
  std::vector<Ended> ended;
  // After a failure, the next call finds the same processes.
  if (polled.empty() || ::poll(polled.data(), polled.size(), 0) <= 0) return ended;

  auto entry = pidfds_.begin();
  for (const pollfd& pidfd : polled) {
    const std::uint32_t pid = (entry++)->first;
    if (pidfd.revents == 0) continue;
    const ProcessState state = inspect_process(pid).value_or(ProcessState{});
    const std::optional<int> status =
        state.wait_status ? state.wait_status : kept_wait_status(pidfd.fd);
    if (status) ended.push_back({pid, *status, state.wait_status ? state : ProcessState{}});
    // One that is being reaped just now has neither for a moment.
    if (status || ::syscall(SYS_pidfd_send_signal, pidfd.fd, 0, nullptr, 0) != 0) remove(pid);
  }
  return ended;
}

// The folder's own name is random, and never needs quotes.
PendingJvms::PendingJvms(const std::filesystem::path& recording)
    : mark_("/" + recording.filename().string()) {}

bool PendingJvms::are_any() {
  if (!known_.empty() && environment_has(known_, mark_)) return true;
  if (find_one()) return true;
  ::usleep(5000);  // In the middle of an exec, a process has no environment.
  return find_one();
}

bool PendingJvms::find_one() {
  // If /proc cannot be listed the recording ends, and a JVM that comes later says so itself.
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end;
       entry.increment(error)) {
    const bool is_process = std::isdigit(entry->path().filename().native().front()) != 0;
    if (is_process && environment_has(known_ = entry->path(), mark_)) return true;
  }
  return false;
}

}  // namespace cairn
