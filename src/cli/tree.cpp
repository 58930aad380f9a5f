#include <unistd.h>

#include <map>
#include <memory>

#include "analysis/function_matcher.h"
#include "analysis/snapshot_choice.h"
#include "base/error.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "view/terminal/explorer.h"
#include "view/terminal/terminal.h"
#include "view/text/summary.h"

namespace cairn::cli {
namespace {

struct TreeArguments {
  InputOptions input;
  std::string at;
  std::string measure = "live";
  std::string root;
  std::uint32_t rows = 36;
  bool bottom_up = false;
  bool all_frames = false;
  bool interactive = false;
  bool json = false;
};

std::map<std::string, TreeMeasure> tree_measures() {
  std::map<std::string, TreeMeasure> measures;
  for (const TreeMeasure measure : {TreeMeasure::live_bytes, TreeMeasure::live_blocks,
                                    TreeMeasure::allocated_bytes, TreeMeasure::allocations}) {
    measures.emplace(name_of(measure), measure);
  }
  return measures;
}

TreeSubject subject_of(Input& input, const TreeArguments& arguments) {
  Profile& profile = input.profile;
  const TreeMeasure measure = tree_measures().at(arguments.measure);
  if (!has_measure(profile, measure)) {
    throw Error("--measure={}: this profile has only live bytes", arguments.measure);
  }
  if (!is_live(measure) && !arguments.at.empty()) {
    throw Error("--measure={} is known only for the whole run, so it cannot go with --at",
                arguments.measure);
  }
  const SnapshotChoice choice = choose_snapshot_or_range(
      profile, profile.processes[input.process], arguments.at.empty() ? "peak" : arguments.at);
  if (!choice.caveat.empty()) profile.warnings.push_back(choice.caveat);
  return {measure, choice.index, choice.since, choice.leaves_out_runtime};
}

// Empty if the tree starts where it usually does.
Table<PlaceId, std::uint8_t> places_named(const Profile& profile, const Blame& blame,
                                          const std::string& function) {
  Table<PlaceId, std::uint8_t> named;
  if (function.empty()) return named;
  FunctionMatcher matcher(profile.strings);
  matcher.add("--root", FunctionMatcher::Kind::name_or_pattern, {function});
  for (const CodePlace& place : blame.places()) {
    named.add(matcher.matches(place.location.function) ||
              brief_name_of(profile, place) == function);
  }
  if (std::ranges::count(named, 1) == 0) {
    throw Error("--root={}: no stack has such a function; a pattern such as '*{}*' finds more",
                function, function);
  }
  return named;
}

// A function to start from may be one that is usually folded away.
FoldedStacks fold(const Input& input, const Blame& blame,
                  const Table<PlaceId, std::uint8_t>& starts, bool all_frames) {
  const Process& process = input.profile.processes[input.process];
  FoldedStacks stacks(input.profile, blame, process, all_frames);
  if (all_frames || starts.empty()) return stacks;
  for (const CallId call : stacks.calls().ids()) {
    if (!stacks.is_folded(call) && starts[stacks.calls()[call].place] != 0) return stacks;
  }
  return {input.profile, blame, process, true};
}

void explore(Explorer& explorer) {
  const auto terminal = Terminal::open(summary_options_for(STDOUT_FILENO).colour);
  if (!terminal) {
    throw Error(
        "-i cannot use this terminal: check TERM, or install its description (ncurses-base)");
  }
  for (Key key{Key::redraw}; explorer.press(key) != Explorer::Outcome::quit;
       key = terminal->wait(std::chrono::hours(1))) {
    terminal->show(explorer.render(terminal->width(), terminal->height()));
  }
}

void show_call_tree(const TreeArguments& arguments) {
  if (arguments.interactive && ::isatty(STDOUT_FILENO) == 0) {
    throw Error("-i needs a terminal; without it, cairn tree prints the tree");
  }
  Input input = read_input(arguments.input);
  const TreeSubject subject = subject_of(input, arguments);
  const Profile& profile = input.profile;
  const Process& process = profile.processes[input.process];
  print_warnings(input, arguments.input);

  std::optional<Progress> progress(std::in_place, "building the tree");
  const Blame blame(profile);
  const Table<PlaceId, std::uint8_t> starts = places_named(profile, blame, arguments.root);
  const FoldedStacks stacks = fold(input, blame, starts, arguments.all_frames);
  const auto direction = arguments.bottom_up ? TreeDirection::bottom_up : TreeDirection::top_down;
  if (arguments.interactive) {
    Explorer explorer(profile, process, stacks, subject, direction, starts);
    progress.reset();
    return explore(explorer);
  }
  CallTree tree(stacks, values_of_sites(profile, process, subject));
  tree.start(direction, starts);
  const std::vector<PrunedRow> rows = prune(tree, arguments.rows);
  progress.reset();

  if (arguments.json) {
    BufferedStdout out;
    write_tree_json(profile, subject, tree, rows, std::ref(out));
    return out.flush();
  }
  Screen screen = screen_for_stdout();
  show_tree(TreeText(profile, process, subject, tree), tree, rows, screen);
  write_stdout(screen.text());
}

}  // namespace

void add_tree_command(CLI::App& app) {
  const auto arguments = std::make_shared<TreeArguments>();
  CLI::App& command =
      *app.add_subcommand("tree", "Show the call tree, from main down or from the allocations up");
  command.add_flag("-i,--interactive", arguments->interactive, "Explore it on the whole screen");
  command.add_flag("--bottom-up", arguments->bottom_up,
                   "Start from the code that allocates, and show its callers");
  command
      .add_option("--at", arguments->at,
                  "peak (the default), exit, or a time: 1.5s; or what a range gained: 1s..exit")
      ->type_name("WHEN");
  command
      .add_option("--measure", arguments->measure,
                  "Live bytes or objects, allocated bytes, or the count of allocations")
      ->check(CLI::IsMember(tree_measures()));
  command.add_option("--root", arguments->root, "Start from this function")->type_name("NAME|GLOB");
  command.add_option("--rows", arguments->rows, "Show about so many rows; 0 shows all")
      ->type_name("N")
      ->capture_default_str();
  command.add_flag("--all-frames", arguments->all_frames, "Do not fold the libraries' frames");
  command.add_flag("--json", arguments->json, "Print JSON, with whole names")->excludes("-i");
  add_input_options(command, arguments->input);
  command.callback([arguments] { show_call_tree(*arguments); });
}

}  // namespace cairn::cli
