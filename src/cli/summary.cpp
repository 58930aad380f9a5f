#include "view/text/summary.h"

#include <unistd.h>

#include <memory>

#include "cli/commands.h"
#include "cli/input.h"
#include "view/text/summary_json.h"

namespace cairn::cli {
namespace {

struct SummaryArguments {
  InputOptions input;
  bool json = false;
};

void summarize(const SummaryArguments& arguments) {
  const Input input = read_input(arguments.input);
  if (arguments.json) {
    write_stdout(render_summary_json(input.profile, input.process));
    return;
  }
  SummaryOptions options = summary_options_for(STDOUT_FILENO);
  options.process = input.process;
  // A pipe cannot be read again.
  if (std::error_code ignored;
      arguments.input.file != "-" && !std::filesystem::is_other(arguments.input.file, ignored)) {
    options.file = arguments.input.file;
  }
  options.filters = filter_arguments(arguments.input.filters);
  write_stdout(render_summary(input.profile, options));
}

}  // namespace

void add_summary_command(CLI::App& app) {
  const auto arguments = std::make_shared<SummaryArguments>();
  CLI::App& command = *app.add_subcommand(
      "summary", "Show the peak, the totals and who is to blame, on one screen");
  command.add_flag("--json", arguments->json, "Print JSON, with whole names and more holders");
  add_input_options(command, arguments->input);
  command.callback([arguments] { summarize(*arguments); });
}

}  // namespace cairn::cli
