#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>

#include "base/error.h"
#include "base/plain_text.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "formats/massif/massif_file.h"
#include "formats/massif/massif_series.h"
#include "view/text/ms_print/ms_print.h"

namespace cairn::cli {
namespace {

struct PrintOptions {
  InputOptions input;
  std::vector<std::string> further_files;
  std::string threshold = "1";
  std::string time_unit;
  MsPrintOptions report;
};

double parse_print_threshold(std::string_view text) {
  const std::string_view number = text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0));
  double percent = 0;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), percent);
  if (error != std::errc() || end != number.end() || !std::isfinite(percent) ||
      std::signbit(percent)) {
    throw Error("--threshold: '{}' is not a percentage such as 1 or 0.5%", printable(text));
  }
  return percent;
}

Input read_print_input(const InputOptions& options) {
  if (options.process.empty() && filter_arguments(options.filters).empty()) {
    if (auto profile = load_massif_as_written(options.file)) return {std::move(*profile)};
  }
  return read_input(options);
}

void run_print(PrintOptions& options) {
  options.report.threshold_percent = parse_print_threshold(options.threshold);
  options.report.time_unit = time_unit_named(options.time_unit);
  options.input.keeps_every_measure = true;
  Input input = read_print_input(options.input);
  if (!options.further_files.empty()) {
    input.profile.warnings.push_back(
        fmt::format("several files were given, and only {} is printed", options.input.file));
  }
  print_warnings(input, options.input);
  std::optional<Progress> progress(std::in_place, "building the trees");
  const bool to_terminal = ::isatty(STDOUT_FILENO) != 0;
  const auto write = [&](std::string_view lines) {
    progress.reset();
    // A pipe or a file gets the profile's own bytes, as from ms_print.
    write_stdout(to_terminal ? printable_lines(lines) : lines);
  };
  write_ms_print_report(input.profile, input.profile.processes[input.process], options.report,
                        write);
}

}  // namespace

void add_print_command(CLI::App& app, std::span<char* const> argv) {
  const auto options = std::make_shared<PrintOptions>();
  CLI::App& command = *app.add_subcommand(
      "print", "Print the graph, the snapshots and the trees, as ms_print does");
  add_input_options(command, options->input);
  // `ms_print massif.out.*` prints the first.
  command.add_option("further-files", options->further_files)->group("");
  command.add_option("--threshold", options->threshold, "Hide nodes under this share of the total")
      ->type_name("PERCENT")
      ->capture_default_str();
  command.add_option("--x", options->report.width, "The graph's width, in columns")
      ->check(CLI::Range(4, 1000))
      ->capture_default_str();
  command.add_option("--y", options->report.height, "The graph's height, in rows")
      ->check(CLI::Range(4, 1000))
      ->capture_default_str();
  command
      .add_option("--time-unit", options->time_unit,
                  "The axis: milliseconds, bytes or instructions")
      ->check(CLI::IsMember({"ms", "B", "i"}));
  for (const char* name : {"--threshold", "--x", "--y", "--time-unit"}) {
    command.get_option(name)->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }
  command.callback([options, argv] {
    const auto name = std::ranges::find(argv.subspan(1), std::string_view("print"));
    options->report.arguments.assign(name + 1, argv.end());
    run_print(*options);
  });
}

}  // namespace cairn::cli
