#include <charconv>
#include <csignal>
#include <memory>

#include "base/output_file.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/recordings.h"
#include "formats/cairn/cairn_writer.h"
#include "record/session/recording_reader.h"

namespace cairn::cli {
namespace {

struct SnapshotArguments {
  std::string source;
  std::string output;
  bool scan = false;
};

std::optional<std::uint32_t> pid_in(const std::string& source) {
  std::uint32_t pid = 0;
  const char* const end = source.data() + source.size();
  const auto read = std::from_chars(source.data(), end, pid);
  return read.ec == std::errc() && read.ptr == end ? std::optional(pid) : std::nullopt;
}

RecordingReader recording_named(const std::string& source) {
  if (const std::optional<std::uint32_t> pid = pid_in(source))
    return RecordingReader::of_process(*pid);
  for (const std::string& path : {source, recording_link_of(source)}) {
    if (RecordingReader::is_recording(path)) return RecordingReader(path);
  }
  throw Error("{} is neither a pid nor a recording that you can read", source);
}

Profile scan_recording(const RecordingReader& recording, std::uint32_t pid) {
  // Tracing waits for the first signal. If cairn were suspended, so would be the program.
  sigset_t blocked;
  ::sigemptyset(&blocked);
  for (const int signal : {SIGCHLD, SIGTSTP, SIGTTOU}) ::sigaddset(&blocked, signal);
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  Symbolizer symbolizer(recording.name_options());
  return recording.scan_and_read_all(symbolizer, pid);
}

void write_snapshot(const SnapshotArguments& arguments) {
  const RecordingReader recording = recording_named(arguments.source);
  check_output_file(arguments.output);
  std::optional<Progress> progress("reading the recording");
  const Profile profile = arguments.scan
                              ? scan_recording(recording, pid_in(arguments.source).value_or(0))
                              : load_recording(recording);
  write_output_file(arguments.output, write_cairn(profile), {Readers::of_path(recording.folder())});
  progress.reset();
  for (const std::string& warning : profile.warnings) print_warning(warning);
}

}  // namespace

void add_snapshot_command(CLI::App& app) {
  const auto arguments = std::make_shared<SnapshotArguments>();
  CLI::App& command = *app.add_subcommand(
      "snapshot", "Write the profile so far of a running program, without stopping it");
  command
      .add_option("PID", arguments->source,
                  "A recorded process, or cairn's own; or the FILE.recording that a run left")
      ->required()
      ->type_name("");
  command.add_option("-o,--output", arguments->output, "The profile to write")
      ->required()
      ->type_name("FILE");
  command.add_flag("--scan", arguments->scan,
                   "Also follow the heap's pointers, for cairn leaks, owners and resident; this "
                   "pauses the program briefly");
  command.callback([arguments] { write_snapshot(*arguments); });
}

}  // namespace cairn::cli
