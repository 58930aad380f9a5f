#include <charconv>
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
};

RecordingReader recording_named(const std::string& source) {
  std::uint32_t pid = 0;
  const char* const end = source.data() + source.size();
  if (const auto read = std::from_chars(source.data(), end, pid);
      read.ec == std::errc() && read.ptr == end) {
    return RecordingReader::of_process(pid);
  }
  for (const std::string& path : {source, recording_link_of(source)}) {
    if (RecordingReader::is_recording(path)) return RecordingReader(path);
  }
  throw Error("{} is neither a pid nor a recording that you can read", source);
}

void write_snapshot(const SnapshotArguments& arguments) {
  const RecordingReader recording = recording_named(arguments.source);
  check_output_file(arguments.output);
  std::optional<Progress> progress("reading the recording");
  const Profile profile = load_recording(recording);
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
  command.callback([arguments] { write_snapshot(*arguments); });
}

}  // namespace cairn::cli
