#include <map>
#include <memory>

#include "analysis/peak_certainty.h"
#include "analysis/snapshot_choice.h"
#include "base/error.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "view/text/diff/diff_report.h"

namespace cairn::cli {
namespace {

const std::map<std::string, Metric>& metrics() {
  static const std::map<std::string, Metric> by_name = {
      {"live", Metric::live}, {"allocated", Metric::allocated}, {"count", Metric::count}};
  return by_name;
}

struct DiffArguments {
  std::string old_file;
  InputOptions input;  // Its file is the new one.
  std::string at;
  std::string old_at;
  std::string metric = "live";
  int top = 20;
  bool json = false;
  bool markdown = false;
};

bool is_running(const Input& input) {
  return input.profile.processes[input.process].ending.kind == Ending::Kind::running;
}

constexpr std::string_view kLatest = "the snapshot";

bool is_end(std::string_view at) { return at == "exit" || at == kLatest; }

// What the runtime keeps is no leak, but neither was it freed. So it is left out only if it is
// left out of both sides.
bool leaves_out_runtime(const Input& input, std::string_view at) {
  return is_end(at) && input.profile.has(Measure::exit);
}

// Adds the side's warnings to the report.
Breakdown breakdown_for(Input& input, std::string_view at, bool with_runtime, const char* side,
                        DiffReport& report) {
  Profile& profile = input.profile;
  const Process& process = profile.processes[input.process];
  SnapshotChoice choice = choose_snapshot(profile, process, is_end(at) ? "exit" : at);
  if (with_runtime && is_end(at)) choice.live = breakdown_at(process, choice.index);
  if (!choice.caveat.empty() && at != kLatest) profile.warnings.push_back(choice.caveat);
  if (const PeakCertainty peak = peak_certainty_of(profile, process);
      at == "peak" && report.diff.metric == Metric::live && !peak.is_vouched_for()) {
    profile.warnings.emplace_back(peak.reason);
  }
  for (const std::string& warning : profile.warnings) {
    report.warnings.push_back(fmt::format("{}: {}", side, warning));
  }
  report.complete &= profile.complete;
  report.estimated |= profile.sample_interval_bytes != 0;
  return std::move(choice.live);
}

std::optional<OwnerTree> owners_at(const Input& input, std::string_view at) {
  const Process& process = input.profile.processes[input.process];
  const Scan* const scan = is_end(at)     ? last_scan_of(process)
                           : at == "peak" ? peak_scan_of(process)
                                          : nullptr;
  if (scan == nullptr || !scan->failure.empty()) return std::nullopt;
  return owner_tree_of(input.profile, Blame(input.profile), *scan);
}

DiffReport compare(Input& before, Input& after, const DiffArguments& arguments) {
  const Progress progress("comparing");
  const Metric metric = metrics().at(arguments.metric);
  DiffReport report{.diff = {metric}, .subject = after.profile.subject};
  if (metric != Metric::live && !(arguments.at + arguments.old_at).empty()) {
    report.warnings.emplace_back("--at has no effect: this metric covers the whole run");
  } else {
    // Of a program that is still running, what matters is how it stands now.
    if (is_running(before) && is_running(after)) report.new_at = kLatest;
    if (!arguments.at.empty()) report.new_at = arguments.at;
    report.old_at = arguments.old_at.empty() ? report.new_at : arguments.old_at;
  }
  if (before.profile.subject != after.profile.subject) {
    report.warnings.emplace_back(
        "the profiles measure different kinds of memory: heap blocks, pages or Java objects");
  }
  const bool with_runtime =
      !leaves_out_runtime(before, report.old_at) || !leaves_out_runtime(after, report.new_at);
  const Breakdown old_live = breakdown_for(before, report.old_at, with_runtime, "OLD", report);
  const Breakdown new_live = breakdown_for(after, report.new_at, with_runtime, "NEW", report);
  report.diff =
      diff_heaps({before.profile, before.profile.processes[before.process], old_live},
                 {after.profile, after.profile.processes[after.process], new_live}, {metric});
  const std::optional<OwnerTree> old_owners = owners_at(before, report.old_at);
  const std::optional<OwnerTree> new_owners = owners_at(after, report.new_at);
  if (metric == Metric::live && old_owners && new_owners)
    report.owners = diff_owners(*old_owners, *new_owners);
  return report;
}

void run_diff(const DiffArguments& arguments) {
  InputOptions old_options = arguments.input;
  old_options.file = arguments.old_file;
  auto [before, after] = read_pair(old_options, arguments.input);
  const DiffReport report = compare(before, after, arguments);
  for (const std::string& warning : report.warnings) print_warning(warning);
  print_process_choice(before, old_options, "OLD");
  print_process_choice(after, arguments.input, "NEW");

  const std::size_t limit = arguments.top == 0 ? SIZE_MAX : static_cast<std::size_t>(arguments.top);
  if (arguments.json) return write_stdout(render_diff_json(report));
  if (arguments.markdown) return write_stdout(render_diff_markdown(report, limit));
  Screen screen = screen_for_stdout();
  show_diff(report, limit, screen);
  write_stdout(screen.text());
}

}  // namespace

void add_diff_command(CLI::App& app) {
  const auto arguments = std::make_shared<DiffArguments>();
  CLI::App& command =
      *app.add_subcommand("diff", "Say which lines use more or less memory than before, and how");
  command.add_option("OLD", arguments->old_file, "A profile of any format")
      ->required()
      ->type_name("");
  command.add_option("NEW", arguments->input.file, "A later one")->required()->type_name("");
  command.add_option("--at", arguments->at, "peak (the default), exit, or a time: 1.5s, 10MB")
      ->type_name("WHEN");
  command.add_option("--old-at", arguments->old_at, "Another moment for OLD")->type_name("WHEN");
  command
      .add_option("--metric", arguments->metric,
                  "Live bytes (the default), allocated bytes, or the count of allocations")
      ->check(CLI::IsMember(metrics()));
  command.add_option("--top", arguments->top, "Show so many changes (default: 20); 0 shows all")
      ->type_name("N")
      ->check(CLI::Range(0, INT_MAX).description(""));
  CLI::Option* json = command.add_flag("--json", arguments->json, "Print every change as JSON");
  command.add_flag("--markdown", arguments->markdown, "Print a table for a pull request comment")
      ->excludes(json);
  add_selection_options(command, arguments->input);
  command.callback([arguments] { run_diff(*arguments); });
}

}  // namespace cairn::cli
