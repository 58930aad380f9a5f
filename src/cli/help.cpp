#include "cli/help.h"

#include <fmt/core.h>

#include <map>
#include <memory>
#include <string>

namespace cairn::cli {
namespace {

// Shows values as users type them: CLI11's "TEXT:{ms,B}" as "ms|B", "UINT:UINT in [1 - 9]" as
// "1..9".
class PlainFormatter : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_items_expected_max() == 0 || option->get_positional()) return "";
    const std::string type = option->get_type_name();
    const std::size_t open = type.find_first_of("{[");
    if (open == std::string::npos) return ' ' + type;
    const std::string values = type.substr(open + 1, type.size() - open - 2);
    return ' ' + CLI::detail::find_and_replace(CLI::detail::find_and_replace(values, ",", "|"),
                                               " - ", "..");
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    std::string text = option->get_description();
    if (!option->get_default_str().empty()) text += " (default: " + option->get_default_str() + ')';
    if (option->get_required() && !option->get_positional()) text += " (required)";
    return text;
  }
};

// Lists the commands by job. Shell completion and the man page read them from under the heading
// "Subcommands:", up to the first blank line.
class GroupingFormatter : public CLI::Formatter {
 public:
  std::string make_subcommands(const CLI::App* app, CLI::AppFormatMode /*mode*/) const override {
    using Group = std::pair<const char*, std::vector<std::string>>;
    const std::vector<Group> groups = {
        {"Record a program", {"run", "attach", "massif"}},
        {"Look into one that is running", {"top", "snapshot"}},
        {"See where the memory goes",
         {"summary", "tree", "churn", "leaks", "owners", "resident", "report", "sites", "print"}},
        {"Catch a regression", {"diff", "check"}}};
    std::vector<const CLI::App*> left = app->get_subcommands({});
    const auto line_of = [](const CLI::App* command) {
      return fmt::format("  {:<11}{}\n", command->get_name(), command->get_description());
    };
    std::string text = "\nSubcommands:\n";
    for (const auto& [job, names] : groups) {
      text += fmt::format("{}:\n", job);
      for (const std::string& name : names) {
        const auto command = std::ranges::find(left, name, &CLI::App::get_name);
        if (command == left.end()) continue;
        text += line_of(*command);
        left.erase(command);
      }
    }
    text += "Work on a profile's file:\n";
    for (const CLI::App* command : left) text += line_of(command);
    return text;
  }
};

}  // namespace

void finish_help(CLI::App& app) {
  const std::map<std::string, std::string> examples = {
      {"run", "cairn run -o app.cairn ./app --its-option\n  cairn run --jvm -- java -jar app.jar"},
      {"massif", "cairn massif --time-unit=B --massif-out-file=massif.out ./app"},
      {"attach", "cairn attach 4321 --duration=30s -o server.cairn"},
      {"symbolize", "cairn symbolize app.cairn --debug-dir=build -o named.cairn"},
      {"snapshot", "cairn snapshot 4321 -o now.cairn"},
      {"top", "cairn top 4321"},
      {"leaks", "cairn leaks app.cairn"},
      {"owners", "cairn owners app.cairn --at=exit"},
      {"resident", "cairn resident app.cairn"},
      {"summary", "cairn summary app.cairn --alloc-fn=xmalloc"},
      {"tree", "cairn tree app.cairn --bottom-up\n  cairn tree app.cairn --at=1s..exit"},
      {"churn", "cairn churn app.cairn --top=3"},
      {"sites", "cairn sites app.cairn --by-type"},
      {"print", "cairn print app.cairn --threshold=5"},
      {"export", "cairn export app.cairn --format=pprof -o app.pb.gz"},
      {"diff", "cairn diff old.cairn new.cairn --markdown"},
      {"check", "cairn check new.cairn --max-peak=200M --baseline=old.cairn --max-growth=5%"},
      {"report", "cairn report app.cairn -o app.html"},
  };
  for (const auto& [name, lines] : examples) {
    app.get_subcommand(name)
        ->footer("Example:\n  " + lines)
        ->formatter(std::make_shared<PlainFormatter>());
  }
  app.formatter(std::make_shared<GroupingFormatter>());
  app.footer(
      "Example:\n  cairn run -o app.cairn ./app\n  cairn tree app.cairn\n\n"
      "`cairn SUBCOMMAND --help` tells more.");
}

}  // namespace cairn::cli
