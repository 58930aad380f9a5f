#include "view/page/report.h"

#include <memory>

#include "base/error.h"
#include "base/output_file.h"
#include "base/plain_text.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "view/page/browser.h"

namespace cairn::cli {
namespace {

struct ReportArguments {
  InputOptions input;
  std::string baseline;
  std::string output;
  bool source = false;
  bool open = false;
};

// In the current folder, unless -o says otherwise.
std::string page_name(const ReportArguments& arguments) {
  if (!arguments.output.empty()) return arguments.output;
  const std::filesystem::path file = std::filesystem::path(arguments.input.file).filename();
  return report_name_for(file.empty() || file == "-" ? "report" : file);
}

void check_page_name(const std::string& page, const ReportArguments& arguments) {
  if (page == "-") {
    if (arguments.open) throw Error("--open needs a file, and -o - writes to standard output");
    return;
  }
  if (arguments.output.empty() && is_other_than_report(page)) {
    throw Error("{} exists, and is not a cairn report; give -o a name (that one, to replace it)",
                page);
  }
  check_output_file(page);
  for (const std::string& file : {arguments.input.file, arguments.baseline}) {
    if (std::error_code ignored; std::filesystem::equivalent(file, page, ignored)) {
      throw Error("-o {} would overwrite a profile that is being read", page);
    }
  }
}

Report render(const Input& input, const Input* baseline, const ReportArguments& arguments) {
  const Progress progress("writing the page");
  return render_report(input.profile,
                       {.process = input.process,
                        .file = arguments.input.file,
                        .filters = filter_arguments(arguments.input.filters),
                        .with_sources = arguments.source,
                        .baseline = baseline != nullptr ? &baseline->profile : nullptr,
                        .baseline_process = baseline != nullptr ? baseline->process : 0,
                        .baseline_file = arguments.baseline,
                        .process_choice = arguments.input.process});
}

Report make_report(const ReportArguments& arguments) {
  if (arguments.baseline.empty()) return render(read_input(arguments.input), nullptr, arguments);
  InputOptions old_options = arguments.input;
  old_options.file = arguments.baseline;
  const auto [before, after] = read_pair(old_options, arguments.input);
  return render(after, &before, arguments);
}

void write_report(const ReportArguments& arguments) {
  const std::string page = page_name(arguments);
  check_page_name(page, arguments);
  const Report report = make_report(arguments);
  for (const std::string& warning : report.warnings) print_warning(warning);
  if (page == "-") return write_stdout(report.html);
  std::vector<Readers> sources = {Readers::of_path(arguments.input.file)};
  if (!arguments.baseline.empty()) sources.push_back(Readers::of_path(arguments.baseline));
  write_output_file(page, report.html, sources);
  fmt::print(stderr, "cairn: wrote {}\n", printable(page));
  try {
    if (arguments.open) open_in_browser(page);
  } catch (const Error& failure) {
    print_warning(failure.what());
  }
}

}  // namespace

void add_report_command(CLI::App& app) {
  const auto arguments = std::make_shared<ReportArguments>();
  CLI::App& command =
      *app.add_subcommand("report", "Write one HTML page that needs no server or network");
  command
      .add_option("-o,--output", arguments->output,
                  "The page to write (default: FILE's name with .html); - for stdout")
      ->type_name("OUT.html");
  command
      .add_option("--baseline", arguments->baseline, "Also show what changed since this profile")
      ->type_name("OLD");
  command.add_flag("--source", arguments->source,
                   "Include the source lines around your own code's calls");
  command.add_flag("--open", arguments->open, "Open it with $BROWSER, or else xdg-open");
  add_input_options(command, arguments->input);
  command.callback([arguments] { write_report(*arguments); });
}

}  // namespace cairn::cli
