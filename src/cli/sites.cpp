#include <map>
#include <memory>

#include "analysis/quantity.h"
#include "analysis/site_table.h"
#include "analysis/snapshot_choice.h"
#include "base/error.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/site_selection_options.h"
#include "view/export/hprof_writer.h"
#include "view/text/site_changes.h"
#include "view/text/sites_json.h"

namespace cairn::cli {
namespace {

const std::map<std::string, SiteOrder>& site_orders() {
  static const std::map<std::string, SiteOrder> orders = {{"live", SiteOrder::live_bytes},
                                                          {"allocated", SiteOrder::allocated_bytes},
                                                          {"objects", SiteOrder::live_objects},
                                                          {"count", SiteOrder::allocated_objects}};
  return orders;
}

struct SitesArguments {
  InputOptions input;
  std::string at;
  std::string sort = "live";
  std::optional<std::string> cutoff;
  std::optional<int> depth;
  bool by_type = false;
  bool by_line = false;
  SiteSelection selection;
  bool json = false;
};

double parse_cutoff(const std::string& text) {
  double fraction = -1;
  if (text.ends_with('%')) {
    fraction = parse_percent(text).value_or(-1) / 100;
  } else if (!CLI::detail::lexical_cast(text, fraction)) {
    fraction = -1;
  }
  if (!(fraction >= 0 && fraction <= 1)) {
    throw Error("--cutoff={}: expected a share such as 5%, or a fraction from 0 to 1", text);
  }
  return fraction;
}

// Counts have a long tail, which a cutoff that suits bytes would not cut.
void keep_most_frequent(SiteTable& table) {
  constexpr std::size_t kMostRows = 20;
  if (table.rows.size() <= kMostRows) return;
  fmt::print(stderr, "cairn: these are the first {} of {} sites; --cutoff=0 lists all\n", kMostRows,
             table.rows.size() + table.omitted_sites);
  table.rows.resize(kMostRows);
}

SiteTableOptions table_options(const SitesArguments& arguments) {
  if (arguments.depth.value_or(0) < 0) throw Error("--depth cannot be negative");
  SiteTableOptions options{site_orders().at(arguments.sort), std::nullopt};
  if (arguments.cutoff) options.cutoff = parse_cutoff(*arguments.cutoff);
  if (arguments.json && !arguments.cutoff) options.cutoff = 0;
  if (arguments.depth) options.depth = static_cast<std::size_t>(*arguments.depth);
  if (arguments.by_type) options.depth = 0;
  options.by_line = arguments.by_line;
  options.selection = arguments.selection;
  return options;
}

void list_sites(const SitesArguments& arguments) {
  const SiteTableOptions options = table_options(arguments);
  Input input = read_input(arguments.input);
  Profile& profile = input.profile;
  const Process& process = profile.processes[input.process];
  if (!profile.has(Measure::allocations)) {
    if (options.order != SiteOrder::live_bytes) {
      throw Error("--sort={}: this profile has only live bytes", arguments.sort);
    }
    profile.warnings.emplace_back(
        "this profile has only live bytes; the other columns are unknown");
  }
  const std::string_view at = arguments.at.empty() ? usual_moment_for_sites(profile) : arguments.at;
  const SnapshotChoice choice = choose_snapshot_or_range(profile, process, at);
  if (!choice.caveat.empty()) profile.warnings.push_back(choice.caveat);
  const bool is_by_live =
      options.order == SiteOrder::live_bytes || options.order == SiteOrder::live_objects;
  if (choice.since && (!is_by_live || options.cutoff.value_or(0) != 0)) {
    throw Error("--at={}: a range takes no --cutoff, and is sorted by live bytes or objects", at);
  }
  print_warnings(input, arguments.input);

  std::optional<Progress> progress(std::in_place, "listing the sites");
  SiteTable table = tabulate_sites(profile, process, choice, options);
  progress.reset();
  if (!options.selection.is_everything() && table.total.live == Amount() &&
      table.total.allocated == Amount() && table.rows.empty()) {
    print_warning(profile.warnings.emplace_back("no site matches the selection"));
  }
  BufferedStdout out;
  const auto write = std::ref(out);
  if (arguments.json) {
    write_sites_json(profile, table, at, write);
  } else if (table.is_range) {
    write_site_changes(profile, table, write);
  } else {
    const bool is_by_count =
        options.order == SiteOrder::live_objects || options.order == SiteOrder::allocated_objects;
    if (is_by_count && !arguments.cutoff) keep_most_frequent(table);
    write_sites_report(profile, table, std::time(nullptr), write);
  }
  out.flush();
}

}  // namespace

void add_sites_command(CLI::App& app) {
  const auto arguments = std::make_shared<SitesArguments>();
  CLI::App& command = *app.add_subcommand(
      "sites", "List live and allocated bytes for each type and trace, as HPROF did");
  command
      .add_option(
          "--at", arguments->at,
          "peak, exit, a time or a range: 10MB, 1s..2s (default: exit for a JVM, else peak)")
      ->type_name("WHEN");
  command
      .add_option("--sort", arguments->sort,
                  "By live or allocated bytes, live objects, or the count of allocations")
      ->check(CLI::IsMember(site_orders()));
  command
      .add_option("--cutoff", arguments->cutoff,
                  "Leave out sites under this share of the total: 5% or 0.05; 0 keeps all")
      ->type_name("SHARE");
  command.add_option("--depth", arguments->depth, "Keep so many frames of a trace (default: all)")
      ->type_name("N");
  command.add_flag("--by-type", arguments->by_type, "One row for each type");
  command.add_flag("--json", arguments->json, "Print JSON, with whole names and every site");
  command.add_flag("--by-line", arguments->by_line, "One row for each line that is blamed")
      ->excludes("--by-type", "--depth");
  add_site_selection_options(command, arguments->selection);
  add_input_options(command, arguments->input);
  command.callback([arguments] { list_sites(*arguments); });
}

}  // namespace cairn::cli
