#include "record/launch/launch.h"

#include <fcntl.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "base/plain_text.h"
#include "ledger/recordability.h"
#include "record/launch/java_launch.h"
#include "record/launch/program.h"
#include "record/session/arguments/argument_filter.h"

namespace cairn {
namespace {

const std::string& program_of(const LaunchOptions& options) {
  if (options.command.empty()) throw Error("name a program to run, after any options");
  return options.command.front();
}

// If the caller closed one of these, a file of cairn's would get its number and then its messages.
// The stand-in is closed again when the program starts.
void fill_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    // Where there is no /dev, anything that cannot be written will do.
    if (::fcntl(fd, F_GETFD) < 0 && ::open("/dev/null", O_RDWR | O_CLOEXEC) < 0 &&
        ::open("/", O_PATH | O_CLOEXEC) < 0) {
      throw Error("cannot open a file: {}", std::strerror(errno));
    }
  }
}

bool is_open_on(int fd, const std::string& path) {
  struct stat opened {};
  struct stat named {};
  return ::fstat(fd, &opened) == 0 && ::stat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

// cairn's own descriptors are those that close on exec; the rest came from its caller.
void close_callers_descriptors(const std::function<bool(int)>& is_kept) {
  std::vector<int> inherited;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int fd = std::stoi(entry.path().filename());
    if (::fcntl(fd, F_GETFD) == 0 && !is_kept(fd)) inherited.push_back(fd);
  }
  for (const int fd : inherited) ::close(fd);
  fill_standard_descriptors();
}

}  // namespace

ledger::Settings for_this_machine(ledger::Settings settings) {
  fill_standard_descriptors();
  // The program inherits this. If the system refuses, the recorder notices.
  if (settings.count_instructions) {
    ::personality(static_cast<unsigned>(::personality(UINT32_MAX)) | ADDR_NO_RANDOMIZE);
  }
  std::string clock;
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> clock;
  // An emulator of arm64 may show its host's clock.
  const bool has_cycles = clock == "tsc" && __ehdr_start.e_machine == EM_X86_64;
  settings.order_by_cycles = has_cycles && !settings.count_instructions;
  return settings;
}

void allow_many_descriptors() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

Launch::Launch(const LaunchOptions& options)
    : path_(find_program(program_of(options))),
      recordability_(options.settings.jvm ? ledger::Recordability::unwanted
                                          : recordability_of_program(path_)),
      folder_(for_this_machine(options.settings), options.skipped_programs),
      child_(path_,
             settings().jvm ? java_command(options.command, folder_.path()) : options.command,
             settings().jvm ? java_environment(options.command, folder_.path())
                            : folder_.environment(ledger::tolerates_preload(recordability_))) {
  folder_.session().first_pid = pid();
  save_typed_command(folder_.path(), options.command);
  allow_many_descriptors();
}

Ending Launch::run(Collector& collector, const std::vector<std::string>& outputs) {
  close_callers_descriptors([&](int fd) {
    return fd == STDERR_FILENO || std::ranges::any_of(outputs, [&](const std::string& path) {
             return is_open_on(fd, path);
           });
  });
  collector.process_table().expect(pid(), monotonic_nanoseconds(), path_, recordability_);
  collector.await_ending_of(pid());
  child_.start([this] { folder_.wake_launcher(); });
  collector.follow_until([this] { return child_.ending().has_value(); });
  const Ending ending = child_.ending().value_or(Ending{});
  collector.note_awaited_ending(ending, child_.last_state());

  // A helper that dies with its parent takes a moment to.
  constexpr std::uint64_t kGraceNanoseconds = 20'000'000;
  const std::uint64_t grace_ends = monotonic_nanoseconds() + kGraceNanoseconds;
  collector.follow_until(
      [&] { return !collector.has_processes() || monotonic_nanoseconds() > grace_ends; });
  return ending;
}

void Launch::detach(Collector& collector, const std::function<void()>& on_end) {
  child_.stop_watching();
  const auto leave_recording = [this] {
    const std::string cause = std::strerror(errno);
    std::fprintf(stderr, "cairn: cannot follow the descendants: %s; their recording stays in %s\n",
                 cause.c_str(), printable(folder_.path().string()).c_str());
    folder_.let_go();
  };
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return leave_recording();
  const Descriptor ready(ends[0]);
  Descriptor ready_signal(ends[1]);
  const pid_t successor = ::fork();
  if (successor < 0) return leave_recording();
  if (successor != 0) {
    ready_signal = Descriptor();
    // The read returns when the successor has closed its end.
    char none = 0;
    std::ignore = ::read(ready.get(), &none, 1);
    return folder_.let_go();
  }

  try {
    ::setsid();
    close_callers_descriptors([](int) { return false; });
    folder_.take_over();
    outputs_.detach();
    ready_signal = Descriptor();
    // If the successor is told to end, as at shutdown, it leaves a recording behind that can still
    // be read.
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    collector.follow_until([&] { return !collector.has_processes(); });
    on_end();
    folder_.remove();
  } catch (const std::exception&) {
    ::_exit(1);  // There is nobody to tell, and the recording stays.
  }
  ::_exit(0);
}

}  // namespace cairn
