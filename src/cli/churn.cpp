#include <memory>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "view/text/churn_text.h"

namespace cairn::cli {
namespace {

struct ChurnArguments {
  InputOptions input;
  std::optional<std::uint32_t> top;
  bool json = false;
};

void list_churn(const ChurnArguments& arguments) {
  Input input = read_input(arguments.input);
  Profile& profile = input.profile;
  const Process& process = profile.processes[input.process];
  if (!profile.has(Measure::allocations)) {
    throw Error("{} has only live bytes, and no counts of allocations; cairn run records those",
                arguments.input.file);
  }
  const std::size_t usual_top = arguments.json ? 100 : 7;
  const Churn churn =
      find_churn(profile, Blame(profile), process, arguments.top.value_or(usual_top));
  if (process.samples.empty() && churn.allocations != 0) {
    profile.warnings.emplace_back(
        "none of these blocks was sampled, so only their counts and mean sizes are known");
  } else if (profile.sample_interval_bytes != 0) {
    profile.warnings.emplace_back("with --sample, only regrowth by realloc is seen");
  }
  print_warnings(input, arguments.input);
  if (arguments.json) return write_stdout(render_churn_json(profile, process, churn));
  Screen screen = screen_for_stdout();
  show_churn(profile, process, churn, screen);
  write_stdout(screen.text());
}

}  // namespace

void add_churn_command(CLI::App& app) {
  const auto arguments = std::make_shared<ChurnArguments>();
  CLI::App& command = *app.add_subcommand(
      "churn", "List the code that allocates most often, and what would spare it that");
  command.add_option("--top", arguments->top, "Show so many sites (default: 7, or 100 in JSON)")
      ->check(CLI::Range(1U, UINT32_MAX).description(""))
      ->type_name("N");
  command.add_flag("--json", arguments->json, "Print JSON, with whole names and histograms");
  add_input_options(command, arguments->input);
  command.callback([arguments] { list_churn(*arguments); });
}

}  // namespace cairn::cli
