#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "base/output_file.h"
#include "base/plain_text.h"
#include "cli/commands.h"
#include "cli/recordings.h"
#include "record/massif/options.h"
#include "record/massif/profiler.h"

namespace cairn::cli {
namespace {

constexpr int kBadMassifOption = 1;  // Valgrind's status, which scripts may test.

constexpr const char* kMassifUsage = R"(Usage: cairn massif [OPTIONS] [--] PROGRAM [ARGS...]

Profiles a program as `valgrind --tool=massif` does, into a massif.out file for each process.

Massif's options:
  --heap=yes|no               count heap blocks [yes]
  --heap-admin=0..1024        extra bytes charged for each block [8]
  --alignment=16..4096        round each block up to this, as extra bytes [16]
  --stacks=yes|no             count the threads' stacks too [no]
  --pages-as-heap=yes|no      count mapped pages instead of blocks [no]
  --depth=1..200              frames kept of each stack [30]
  --alloc-fn=NAME             charge this function's blocks to its caller; may be repeated
  --ignore-fn=NAME            leave out the blocks that this function allocates; may be repeated
  --threshold=PERCENT         summarise the nodes that hold less of the total [1.0]
  --peak-inaccuracy=PERCENT   by how much a new peak must beat the last [1.0]
  --time-unit=i|ms|B          instructions, milliseconds, or bytes allocated and freed
                              [i; on arm64, B]
  --detailed-freq=N           every Nth snapshot has a tree [10]
  --max-snapshots=10..1000    a file has fewer snapshots than this [100]
  --massif-out-file=FILE      %p is the pid, %q{VAR} a variable [massif.out.%p]

Valgrind's options:
  --trace-children=yes|no     follow exec; a fork is always followed [no]
  --trace-children-skip=GLOB,...
                              but not into these programs
  --demangle=yes|no           demangle C++ and Rust names [yes]
  --read-inline-info=yes|no   give inlined calls their own lines [yes]
  --show-below-main=yes|no    show libc's start-up frames [no]
  --fullpath-after=TEXT       show source paths from after TEXT, or whole if it is empty
  --extra-debuginfo-path=DIR  also look for separate debug files there
  --enable-debuginfod=yes|no  and on the servers in DEBUGINFOD_URLS [yes]
  --run-libc-freeres=yes|no   free glibc's own blocks at exit [yes]
  --run-cxx-freeres=yes|no    free libstdc++'s own blocks at exit [yes]
  --log-file=FILE, --log-fd=N where cairn's messages go [stderr]
  -q, --quiet                 print only warnings
  -h, --help, --version

cairn's own:
  --max-stacks=N              distinct stacks kept whole, per process [2000000]
  --always-translate=yes|no   run the program as --time-unit=i does, whatever the unit [no]

Options are also read from ~/.valgrindrc, VALGRIND_OPTS and ./.valgrindrc. Those that change no
profile, such as --tool=massif, --num-callers and --stats, are accepted.
)";

massif::Options read_massif_options(std::span<char* const> words) {
  try {
    return massif::parse_options(std::vector<std::string>(words.begin(), words.end()));
  } catch (const Error& error) {
    fmt::print(stderr, "cairn: {}\ncairn: `cairn massif --help` lists the options\n", error.what());
    throw CLI::RuntimeError(kBadMassifOption);
  }
}

void check_out_file(const std::string& name) {
  try {
    check_output_file(name);
  } catch (const Error& error) {
    fmt::print(stderr, "cairn: Bad option: --massif-out-file: {}\n", printable(error.what()));
    throw CLI::RuntimeError(kBadMassifOption);
  }
}

Descriptor open_log_file(const massif::Options& options, std::uint32_t pid) {
  if (options.log_file.empty()) return {};
  const std::string name = massif::file_name_for(options.log_file, pid);
  Descriptor file(::open(name.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE));
  if (file) return file;
  const char* why = std::strerror(errno);
  fmt::print(stderr, "cairn: Bad option: --log-file: cannot write {}: {}\n", printable(name), why);
  throw CLI::RuntimeError(kBadMassifOption);
}

// A closed descriptor's number would go to one of cairn's own files, and the messages with it.
void replace_closed_log_descriptor(massif::Options& options) {
  const int fd = options.log_descriptor;
  if (!options.log_file.empty() || fd <= STDERR_FILENO || ::fcntl(fd, F_GETFD) >= 0) return;
  options.warnings.push_back(fmt::format("--log-fd={} is not open, so messages go to stderr", fd));
  options.log_descriptor = STDERR_FILENO;
}

[[noreturn]] void profile_as_massif(massif::Options options) {
  replace_closed_log_descriptor(options);
  Launch launch(options.launch);
  const std::string name = massif::file_name_for(options.out_file, launch.pid());
  check_out_file(name);
  const Descriptor log_file = open_log_file(options, launch.pid());
  const auto say = [&](const std::string& line) {
    const int fd = log_file ? log_file.get() : options.log_descriptor;
    if (fd >= 0 && ::dprintf(fd, "cairn: %s\n", line.c_str()) < 0) {
      ::dprintf(STDERR_FILENO, "cairn: %s\n", line.c_str());
    }
  };
  for (const std::string& warning : options.warnings) say("warning: " + printable(warning));

  massif::Profiler profiler(options, launch);
  link_recording(launch.folder(), name, Link::hidden);
  const Ending ending =
      launch.run(profiler.collector(), {name, fmt::format("/dev/fd/{}", options.log_descriptor)});
  profiler.note_program_ended();
  std::ranges::for_each(profiler.take_messages(), say);
  if (profiler.collector().has_processes()) {
    if (!options.is_quiet) say("some descendants are still running; each gets its file as it ends");
    launch.detach(profiler.collector(), [&] {
      if (log_file) std::ranges::for_each(profiler.take_messages(), say);
    });
  }
  launch.folder().remove();
  end_as(ending);
}

}  // namespace

void add_massif_command(CLI::App& app, std::span<char* const> argv) {
  // Valgrind's options have a grammar of their own, so the words are taken before CLI11 reads them.
  CLI::App* command = app.add_subcommand(
      "massif", "Profile a program with Massif's options, into massif.out files");
  command->preparse_callback([argv, command](std::size_t words_left) {
    const massif::Options options = read_massif_options(argv.last(words_left));
    if (options.action == massif::Options::Action::profile) profile_as_massif(options);
    if (options.action == massif::Options::Action::show_help) {
      fmt::print("{}\n{}\n", kMassifUsage, command->get_footer());
    } else {
      std::puts("cairn " CAIRN_VERSION);
    }
    throw CLI::RuntimeError(0);
  });
}

}  // namespace cairn::cli
