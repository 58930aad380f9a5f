#include <map>
#include <memory>

#include "analysis/function_matcher.h"
#include "analysis/snapshot_choice.h"
#include "base/error.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "view/text/tree_text.h"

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
  TreeSubject subject{tree_measures().at(arguments.measure)};
  if (!has_measure(profile, subject.measure)) {
    throw Error("--measure={}: this profile has only live bytes", arguments.measure);
  }
  if (!is_live(subject.measure) && !arguments.at.empty()) {
    throw Error("--measure={} is known only for the whole run, so it cannot go with --at",
                arguments.measure);
  }
  const auto choose = [&](std::string_view at) {
    if (at == "start") return std::size_t{0};
    const SnapshotChoice choice = choose_snapshot(profile, profile.processes[input.process], at);
    if (!choice.caveat.empty()) profile.warnings.push_back(choice.caveat);
    return choice.index;
  };
  std::string_view end = arguments.at.empty() ? "peak" : std::string_view(arguments.at);
  if (const std::size_t dots = end.find(".."); dots != std::string_view::npos) {
    const std::string_view start = dots == 0 ? "start" : end.substr(0, dots);
    end = dots + 2 == end.size() ? "exit" : end.substr(dots + 2);
    subject.since = choose(start);
  }
  if (end == "start") throw Error("--at={}: start can only begin a range", arguments.at);
  subject.snapshot = choose(end);
  subject.leaves_out_runtime = end == "exit";
  if (subject.since > subject.snapshot) {
    throw Error("--at={}: the range ends before it starts", arguments.at);
  }
  return subject;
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

void show_call_tree(const TreeArguments& arguments) {
  Input input = read_input(arguments.input);
  const TreeSubject subject = subject_of(input, arguments);
  const Profile& profile = input.profile;
  const Process& process = profile.processes[input.process];
  print_warnings(input, arguments.input);

  std::optional<Progress> progress(std::in_place, "building the tree");
  const Blame blame(profile);
  const Table<PlaceId, std::uint8_t> starts = places_named(profile, blame, arguments.root);
  const FoldedStacks stacks = fold(input, blame, starts, arguments.all_frames);
  CallTree tree(stacks, values_of_sites(process, subject));
  tree.start(arguments.bottom_up ? TreeDirection::bottom_up : TreeDirection::top_down, starts);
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
  command.add_flag("--json", arguments->json, "Print JSON, with whole names");
  add_input_options(command, arguments->input);
  command.callback([arguments] { show_call_tree(*arguments); });
}

}  // namespace cairn::cli
