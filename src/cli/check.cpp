#include <algorithm>
#include <memory>

#include "analysis/budget.h"
#include "analysis/judged_processes.h"
#include "analysis/quantity.h"
#include "base/error.h"
#include "base/plain_text.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "formats/suppressions.h"
#include "text/judgements.h"

namespace cairn::cli {
namespace {

constexpr int kOverBudget = 1;

struct CheckArguments {
  InputOptions input;
  std::optional<std::uint64_t> peak_bytes;
  std::optional<std::uint64_t> leaked_bytes;
  std::optional<std::uint64_t> allocations;
  std::optional<Growth> growth;
  std::optional<std::string> baseline;
  std::vector<std::string> suppressions;
};

// A bare number could be bytes, a percentage or a fraction.
std::optional<Growth> parse_growth(std::string_view text) {
  if (const auto percent = parse_percent(text)) return Growth{.percent = *percent};
  const std::optional<std::uint64_t> bytes = parse_size(text);
  const bool is_bare = text.find_first_not_of("0123456789. ") == text.npos;
  if (!bytes || (is_bare && text.find_first_of("123456789") != text.npos)) return std::nullopt;
  return Growth{.bytes = *bytes};
}

// An empty value, as from a variable that is not set, must not mean no limit.
template <class Value, class Parser>
CLI::Option* add_limit(CLI::App& command, const char* name, std::optional<Value>& limit,
                       Parser parse, const char* examples, const char* help) {
  const auto set = [=, &limit](const std::string& text) {
    limit = parse(text);
    if (!limit) throw Error("{}: '{}' is not {}", name, printable(text), examples);
  };
  return command.add_option_function<std::string>(name, set, help);
}

void require_limits(const CheckArguments& arguments) {
  if (arguments.growth && !arguments.baseline) throw Error("--max-growth needs --baseline=FILE");
  if (arguments.baseline && !arguments.growth) {
    throw Error("--baseline needs a limit, such as --max-growth=5%");
  }
  if (!arguments.peak_bytes && !arguments.leaked_bytes && !arguments.allocations &&
      !arguments.growth) {
    throw Error(
        "no limit was given: add --max-peak, --max-leaked, --max-allocations, or "
        "--baseline with --max-growth");
  }
  if (!arguments.suppressions.empty() && !arguments.leaked_bytes) {
    print_warning("suppressions have no effect without --max-leaked");
  }
}

template <class Step>
auto or_cannot_judge(const std::string& file, const Step& step) {
  try {
    return step();
  } catch (const Error& error) {
    throw Error("cannot judge {}: {}", printable(file), error.what());
  }
}

std::vector<std::size_t> processes_of(const Input& input, const InputOptions& options) {
  const auto chosen = options.process.empty() ? std::nullopt : std::optional(input.process);
  return processes_to_judge(input.profile, chosen);
}

std::vector<Judgement> judge_limits(Profile& profile, const std::vector<std::size_t>& processes,
                                    const CheckArguments& arguments) {
  std::vector<Judgement> all;
  if (arguments.peak_bytes) all.push_back(judge_peak(profile, processes, *arguments.peak_bytes));
  if (arguments.leaked_bytes) {
    all.push_back(judge_leaks(profile, processes, *arguments.leaked_bytes, arguments.suppressions));
  }
  if (arguments.allocations) {
    all.push_back(judge_allocations(profile, processes, *arguments.allocations));
  }
  if (const Ending& ending = profile.processes[processes.front()].ending;
      ending.kind == Ending::Kind::exited && ending.code != 0) {
    profile.warnings.push_back(fmt::format(
        "the program exited with status {}, and may not have done all its work", ending.code));
  }
  return all;
}

void run_check(const CheckArguments& arguments) {
  require_limits(arguments);
  const std::string& file = arguments.input.file;
  InputOptions baseline_options = arguments.input;
  baseline_options.file = arguments.baseline.value_or("");
  std::pair<Input, Input> inputs = arguments.baseline
                                       ? read_pair(baseline_options, arguments.input)
                                       : std::pair(Input(), read_input(arguments.input));
  const Input& baseline = inputs.first;
  Input& input = inputs.second;

  const auto processes =
      or_cannot_judge(file, [&] { return processes_of(input, arguments.input); });
  std::vector<Judgement> judgements =
      or_cannot_judge(file, [&] { return judge_limits(input.profile, processes, arguments); });
  if (arguments.growth) {
    judgements.push_back(or_cannot_judge("by the baseline " + baseline_options.file, [&] {
      return judge_growth(input.profile, processes.front(), baseline.profile,
                          processes_of(baseline, baseline_options).front(), *arguments.growth);
    }));
  }

  for (const std::string& warning : input.profile.warnings) print_warning(warning);
  for (const std::string& warning : baseline.profile.warnings)
    print_warning("baseline: " + warning);
  Screen screen = screen_for_stdout();
  const bool estimated =
      input.profile.sample_interval_bytes != 0 || baseline.profile.sample_interval_bytes != 0;
  show_judgements(input.profile, judgements, estimated, screen);
  write_stdout(screen.text());
  if (std::ranges::any_of(judgements, &Judgement::is_over)) throw CLI::RuntimeError(kOverBudget);
}

}  // namespace

void add_check_command(CLI::App& app) {
  const auto arguments = std::make_shared<CheckArguments>();
  CLI::App& command = *app.add_subcommand(
      "check", "Hold a profile to a budget: exit 0 within it, 1 over it, 2 if it cannot be judged");
  constexpr const char* kSizes = "a size such as 200M, 1.5GiB or 64kb";
  add_limit(command, "--max-peak", arguments->peak_bytes, parse_size, kSizes,
            "The most bytes that may be live at once: 200M, 1.5GiB, 64kb")
      ->type_name("SIZE");
  add_limit(command, "--max-leaked", arguments->leaked_bytes, parse_size, kSizes,
            "The most bytes that may be live at the exit")
      ->type_name("SIZE");
  add_limit(command, "--max-allocations", arguments->allocations, parse_count,
            "a count such as 5000, 1,000,000 or 2.5M", "The most allocations in the whole run")
      ->type_name("N");
  add_limit(command, "--max-growth", arguments->growth, parse_growth,
            "a percentage or a size with its unit, such as 5% or 10M",
            "How far the peak may be over the baseline's: 5%, or a size")
      ->type_name("PERCENT|SIZE");
  command
      .add_option_function<std::string>(
          "--baseline", [arguments](const std::string& file) { arguments->baseline = file; },
          "An earlier profile, or a digest from cairn export --format=digest")
      ->type_name("FILE");
  command
      .add_option_function<std::string>(
          "--suppress",
          [arguments](const std::string& pattern) { arguments->suppressions.push_back(pattern); },
          "Excuse the leaks in or under this function; may be repeated")
      ->trigger_on_parse()
      ->type_name("NAME|GLOB");
  command
      .add_option_function<std::string>(
          "--suppressions",
          [arguments](const std::string& file) {
            std::ranges::copy(load_suppressions(file), std::back_inserter(arguments->suppressions));
          },
          "A file with one of those on each line")
      ->trigger_on_parse()
      ->type_name("FILE");
  add_input_options(command, arguments->input);
  command.callback([arguments] { run_check(*arguments); });
}

}  // namespace cairn::cli
