#include <sys/mman.h>

#include <csignal>
#include <memory>
#include <random>

#include "analysis/quantity.h"
#include "base/output_file.h"
#include "base/plain_text.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/jvm_options.h"
#include "cli/profile_output.h"
#include "cli/recording_options.h"
#include "cli/recordings.h"
#include "record/attach/jvm_attacher.h"
#include "record/attach/native_attacher.h"
#include "record/launch/launch.h"
#include "record/proc/mappings.h"
#include "record/session/process_files.h"
#include "view/text/units.h"

namespace cairn::cli {
namespace {

struct AttachArguments {
  std::uint32_t pid = 0;
  std::string output;
  std::uint64_t microseconds = 0;  // 0 for no limit.
  std::vector<std::string> debug_folders;
  ledger::Settings settings{.depth = kUsualDepth,
                            .max_stacks = kUsualMostStacks,
                            .follow_forks = true,
                            .is_attached = true};
};

// Signals are looked at only between steps, so that none leaves the process half attached.
class EndingSignals {
 public:
  EndingSignals() {
    ::sigemptyset(&ending_);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) ::sigaddset(&ending_, signal);
    sigset_t blocked = ending_;
    // If cairn were suspended, so would be the threads that it has stopped.
    for (const int signal : {SIGCHLD, SIGPIPE, SIGTSTP, SIGTTOU}) ::sigaddset(&blocked, signal);
    ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    std::signal(SIGCHLD, SIG_DFL);
  }

  bool has_come() const {
    constexpr timespec kAtOnce{};
    return ::sigtimedwait(&ending_, nullptr, &kAtOnce) > 0;
  }

 private:
  sigset_t ending_{};
};

// The process can truncate the files that cairn has mapped. They then read as damaged.
void survive_truncation() {
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t* info, void*) {
    const auto page = static_cast<std::uintptr_t>(::getpagesize());
    void* const start =
        reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(info->si_addr) & -page);
    if (info->si_code != BUS_ADRERR ||
        ::mmap(start, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
               0) == MAP_FAILED) {
      ::_exit(kBadUsageOrInput);
    }
  };
  ::sigaction(SIGBUS, &action, nullptr);
}

void attach_and_record(const AttachArguments& arguments) {
  const ledger::Settings settings = for_this_machine(arguments.settings);
  const EndingSignals signals;
  survive_truncation();
  allow_many_descriptors();
  const Target target(arguments.pid);
  const std::string name = arguments.output.empty()
                               ? fmt::format("{}.{}.cairn", target.program_name(), target.pid())
                               : expand_output_name(arguments.output, target.pid());
  if (std::error_code ignored;
      std::filesystem::equivalent(name, target.folder() / "exe", ignored)) {
    throw Error("{} is the program itself; give -o another name", name);
  }
  check_output_file(name);
  Symbolizer symbolizer(with_files_of(target.folder(), name_options_with(arguments.debug_folders)));
  const std::unique_ptr<Attacher> attacher =
      settings.jvm ? make_jvm_attacher(target) : make_native_attacher(target);

  RecordingFolder folder(settings, {}, target.foreign_owner(settings.jvm));
  folder.session().first_pid = target.pid();
  RunOutputs outputs(folder, target.pid());
  ProfileBuilder builder(settings, folder.path());
  Scanner scanner(settings, folder.path(), symbolizer);
  builder.use_scanner(scanner);
  Collector collector(folder, symbolizer, builder);
  if (target.has_own_pid_namespace())
    collector.translate_pids([&](std::uint32_t pid) { return target.outer_pid_of(pid); });
  collector.sample_memory();
  attacher->attach(folder);
  // The owner of a foreign folder could make the link lead anywhere.
  if (!folder.is_foreign()) link_recording(folder, name, Link::visible);

  const std::uint64_t end = arguments.microseconds == 0
                                ? UINT64_MAX
                                : monotonic_nanoseconds() + arguments.microseconds * 1000;
  fmt::print(stderr, "cairn: recording process {} {}\n", target.pid(),
             arguments.microseconds == 0
                 ? "until Ctrl-C"
                 : fmt::format("for {}, or until Ctrl-C", format_duration(arguments.microseconds)));
  const auto is_jvm = [](const RemoteMapping& mapping) {
    return mapping.path.ends_with("/libjvm.so");
  };
  if (!settings.jvm && std::ranges::any_of(mappings_in(target.folder()), is_jvm)) {
    print_warning("this records the JVM's native memory; for its Java objects, add --jvm");
  }
  collector.follow_until([&] {
    return signals.has_come() || monotonic_nanoseconds() >= end || !collector.has_processes();
  });
  if (settings.scan && !settings.jvm)
    collector.for_each_running([&](LedgerReader& ledger) { scanner.scan_now(ledger); });
  for (const std::string& warning : attacher->detach(collector)) print_warning(warning);
  collector.poll();

  const auto make_profile = [&] { return profile_so_far(builder, collector, symbolizer, {}); };
  const std::filesystem::path spare = std::filesystem::temp_directory_path() /
                                      fmt::format("cairn-{:08x}.cairn", std::random_device()());
  if (!write_and_summarize(make_profile, outputs, name, spare, false).file.empty()) return;
  if (exists(spare))
    fmt::print(stderr, "cairn: nothing is lost: the profile is in {}\n", printable(spare.string()));
  throw CLI::RuntimeError(kBadUsageOrInput);
}

}  // namespace

void add_attach_command(CLI::App& app) {
  const auto arguments = std::make_shared<AttachArguments>();
  ledger::Settings& settings = arguments->settings;
  CLI::App& command = *app.add_subcommand(
      "attach", "Record a program that is already running, and then leave it as it was");
  command.add_option("PID", arguments->pid, "The process")->required()->type_name("");
  command
      .add_option("-o,--output", arguments->output,
                  "The profile to write (default: PROGRAM.PID.cairn)")
      ->type_name("FILE");
  const auto set_duration = [arguments = arguments.get()](const std::string& time) {
    arguments->microseconds = parse_duration(time).value_or(0);
    if (arguments->microseconds == 0 || arguments->microseconds > 3'600'000'000'000) {
      throw Error("--duration={}: expected a time such as 30s or 5min, up to 1000h", time);
    }
  };
  command
      .add_option_function<std::string>(
          "--duration", set_duration,
          "Stop after this time, such as 30s (default: at Ctrl-C, or the program's end)")
      ->type_name("DURATION");
  add_sample_option(command, settings);
  command
      .add_flag("--scan", settings.scan,
                "Follow the heap's pointers at the end, for cairn leaks and owners")
      ->excludes("--sample");
  add_stack_options(command, settings);
  add_python_option(command, settings);
  command.add_flag("--keep-arguments", settings.keep_arguments,
                   "Store the whole command line, credentials included");
  add_debug_folder_option(command, arguments->debug_folders);
  CLI::Option* const jvm = command.add_flag("--jvm", settings.jvm,
                                            "Record a JVM's objects, to a depth of 20 by default");
  add_forced_gc_option(command, jvm);
  command.callback([arguments, &command] {
    if (arguments->output == "-") throw Error("give -o a file");
    apply_jvm_defaults(command, arguments->settings);
    arguments->settings.sample_seed = std::random_device()();
    attach_and_record(*arguments);
  });
}

}  // namespace cairn::cli
