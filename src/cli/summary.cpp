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
  std::optional<std::string> at;
  std::optional<std::uint32_t> top;
  bool json = false;
};

void summarize(const SummaryArguments& arguments) {
  Input input = read_input(arguments.input);
  std::optional<SnapshotChoice> at;
  if (arguments.at && arguments.at != "peak") {
    at = choose_snapshot(input.profile, input.profile.processes[input.process], *arguments.at);
    if (!at->caveat.empty()) input.profile.warnings.push_back(at->caveat);
  }
  if (arguments.json) {
    write_stdout(render_summary_json(input.profile, input.process, at, arguments.top));
    return;
  }
  SummaryOptions options = summary_options_for(STDOUT_FILENO);
  options.process = input.process;
  if (at) options.typed_at = arguments.at.value_or("");
  options.at = std::move(at);
  options.top = arguments.top;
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
  command
      .add_option("--at", arguments->at,
                  "Show the holders at: peak (the default), exit, or a time: 1.5s")
      ->type_name("WHEN");
  command.add_option("--top", arguments->top, "Show so many holders (default: as many as fit)")
      ->check(CLI::Range(1U, UINT32_MAX).description(""))
      ->type_name("N");
  command.add_flag("--json", arguments->json, "Print JSON, with whole names and more holders");
  add_input_options(command, arguments->input);
  command.callback([arguments] { summarize(*arguments); });
}

}  // namespace cairn::cli
