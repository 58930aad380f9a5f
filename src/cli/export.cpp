#include <unistd.h>

#include <memory>

#include "analysis/judged_processes.h"
#include "analysis/snapshot_choice.h"
#include "analysis/threads.h"
#include "base/error.h"
#include "base/output_file.h"
#include "base/plain_text.h"
#include "base/progress.h"
#include "cli/baseline.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "formats/digest/digest.h"
#include "formats/massif/massif_writer.h"
#include "view/export/csv_writer.h"
#include "view/export/folded_writer.h"
#include "view/export/hprof_writer.h"
#include "view/export/pprof_writer.h"

namespace cairn::cli {
namespace {

struct ExportArguments {
  InputOptions input;
  std::string format;
  std::string at;
  std::string time_unit;
  std::optional<double> threshold_percent;
  std::string output = "-";
};

// Of the process that `cairn check` would judge.
std::string digest_of(Input& input, const ExportArguments& arguments) {
  if (!arguments.at.empty() || !arguments.time_unit.empty() || arguments.threshold_percent) {
    input.profile.warnings.emplace_back(
        "--at, --time-unit and --threshold have no effect on a digest");
  }
  return baseline_digest(input, arguments.input);
}

// Adds its warnings to the profile's.
std::string exported(Profile& profile, const Process& process, const ExportArguments& arguments) {
  const Progress progress("exporting");
  if (arguments.format == "massif") {
    if (!arguments.at.empty()) {
      profile.warnings.emplace_back("--at has no effect: a massif file holds the whole timeline");
    }
    return write_massif(profile, process,
                        {.time_unit = time_unit_named(arguments.time_unit),
                         .tree = {.threshold_percent = arguments.threshold_percent.value_or(1)}});
  }
  if (!arguments.time_unit.empty()) {
    profile.warnings.emplace_back("--time-unit has no effect: only a massif file has a timeline");
  }
  if (arguments.threshold_percent) {
    profile.warnings.emplace_back("--threshold has no effect: this format lists every site");
  }
  const bool as_hprof = arguments.format == "hprof";
  const std::string_view usual = as_hprof ? usual_moment_for_sites(profile) : "peak";
  SnapshotChoice choice =
      choose_snapshot(profile, process, arguments.at.empty() ? usual : arguments.at);
  if (arguments.format == "pprof" && arguments.at.empty() && profile.taken_unix_microseconds != 0) {
    // A profile store shows each profile at the time when it was taken.
    const std::size_t last = process.timeline.size() - 1;
    choice = {last, breakdown_at(process, last)};
  }
  if (!choice.caveat.empty()) profile.warnings.push_back(choice.caveat);
  if (arguments.format == "folded") return write_folded(profile, process, choice.live);
  if (arguments.format == "csv") return write_csv(profile, process, choice.live);
  if (!profile.has(Measure::allocations)) {
    profile.warnings.emplace_back(
        as_hprof ? "only live bytes are known for this profile; the other columns are 0"
                 : "only inuse_space is known for this profile; the other sample types are 0");
  }
  if (as_hprof) {
    return write_hprof(profile, tabulate_sites(profile, process, choice, {}), std::time(nullptr));
  }
  return write_pprof(profile, process, choice.live);
}

void export_profile(const ExportArguments& arguments) {
  const bool to_stdout = arguments.output == "-";
  if (!to_stdout) check_output_file(arguments.output);
  const bool to_terminal = to_stdout && ::isatty(STDOUT_FILENO) != 0;
  if (to_terminal && arguments.format == "pprof") {
    throw Error("a pprof file is binary and would garble the terminal: add -o heap.pb.gz");
  }
  if (std::error_code ignored;
      std::filesystem::equivalent(arguments.input.file, arguments.output, ignored)) {
    throw Error("-o {} would overwrite the profile that is being exported", arguments.output);
  }
  Input input = read_input(arguments.input);
  merge_threads(input.profile.processes[input.process]);
  const std::string content =
      arguments.format == "digest"
          ? digest_of(input, arguments)
          : exported(input.profile, input.profile.processes[input.process], arguments);
  print_warnings(input, arguments.input);
  if (to_terminal) {
    write_stdout(printable_lines(content));
  } else if (to_stdout) {
    write_stdout(content);
  } else {
    write_output_file(arguments.output, content, {Readers::of_path(arguments.input.file)});
  }
}

}  // namespace

void add_export_command(CLI::App& app) {
  const auto arguments = std::make_shared<ExportArguments>();
  CLI::App& command = *app.add_subcommand("export", "Write a profile in another tool's format");
  command.add_option("--format", arguments->format, "The format to write")
      ->required()
      ->check(CLI::IsMember({"massif", "pprof", "hprof", "folded", "csv", "digest"}));
  command
      .add_option("--at", arguments->at, "peak (the default), exit, or a time: 1.5s, 200ms, 10MB")
      ->type_name("WHEN");
  command.add_option("--time-unit", arguments->time_unit, "The time axis of a massif file")
      ->check(CLI::IsMember({"ms", "B", "i"}));
  command
      .add_option("--threshold", arguments->threshold_percent,
                  "In a massif file, summarise nodes under this share (default: 1)")
      ->type_name("PERCENT")
      ->check(CLI::Range(0.0, 100.0));
  command.add_option("-o,--output", arguments->output, "Where to write it; by default, stdout")
      ->type_name("OUT");
  add_sigterm_option(command, arguments->input);
  add_input_options(command, arguments->input);
  command.callback([arguments] {
    arguments->input.keeps_every_measure = arguments->format == "massif";
    export_profile(*arguments);
  });
}

}  // namespace cairn::cli
