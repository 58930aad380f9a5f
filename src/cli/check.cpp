#include <algorithm>
#include <array>
#include <memory>

#include "analysis/budget.h"
#include "analysis/judged_processes.h"
#include "analysis/processes.h"
#include "analysis/quantity.h"
#include "base/error.h"
#include "base/plain_text.h"
#include "cli/baseline.h"
#include "cli/commands.h"
#include "formats/suppressions.h"
#include "view/text/check_results.h"

namespace cairn::cli {
namespace {

constexpr int kOverBudget = 1;

// In the order of Budgeted.
constexpr std::array kGrowthOptions = {"--max-growth", "--max-leaked-growth",
                                       "--max-allocations-growth"};

struct CheckArguments {
  InputOptions input;
  std::optional<std::uint64_t> peak_bytes;
  std::optional<std::uint64_t> leaked_bytes;
  std::optional<std::uint64_t> lost_bytes;
  std::optional<std::uint64_t> allocations;
  std::array<std::optional<Growth>, kGrowthOptions.size()> growths;
  std::optional<std::string> baseline;
  std::vector<std::string> suppressions;
};

// A bare number could be bytes, a percentage or a fraction.
std::optional<Growth> parse_growth(std::string_view text) {
  if (const auto percent = parse_percent(text)) return Growth{.percent = *percent};
  const std::optional<std::uint64_t> bytes = parse_size(text);
  const bool is_bare = text.find_first_not_of("0123456789. ") == text.npos;
  if (!bytes || (is_bare && text.find_first_of("123456789") != text.npos)) return std::nullopt;
  return Growth{.amount = *bytes};
}

std::optional<Growth> parse_count_growth(std::string_view text) {
  if (const auto percent = parse_percent(text)) return Growth{.percent = *percent};
  if (const auto count = parse_count(text)) return Growth{.amount = *count};
  return std::nullopt;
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
  bool has_growth = false;
  for (std::size_t index = 0; index < kGrowthOptions.size(); ++index) {
    if (!arguments.growths[index]) continue;
    if (!arguments.baseline) throw Error("{} needs --baseline=FILE", kGrowthOptions[index]);
    has_growth = true;
  }
  if (arguments.baseline && !has_growth) {
    throw Error("--baseline needs a limit, such as --max-growth=5%");
  }
  const bool limits_leaks = arguments.leaked_bytes || arguments.lost_bytes;
  if (!arguments.peak_bytes && !limits_leaks && !arguments.allocations && !has_growth) {
    throw Error(
        "no limit was given: add --max-peak, --max-leaked, --max-lost, --max-allocations, or "
        "--baseline with --max-growth");
  }
  if (!arguments.suppressions.empty() && !limits_leaks) {
    print_warning("suppressions have no effect without --max-leaked or --max-lost");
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

std::vector<LimitResult> check_limits(Profile& profile, const std::vector<std::size_t>& processes,
                                      const CheckArguments& arguments) {
  std::vector<LimitResult> all;
  if (arguments.peak_bytes || arguments.allocations || arguments.baseline) {
    require_own_allocations(profile.processes[processes.front()]);
  }
  if (arguments.peak_bytes) {
    all.push_back(check_limit({profile, processes}, Budgeted::peak, *arguments.peak_bytes));
  }
  if (arguments.leaked_bytes) {
    all.push_back(check_leaks(profile, processes, *arguments.leaked_bytes, arguments.suppressions));
  }
  if (arguments.lost_bytes) {
    all.push_back(check_lost(profile, processes, *arguments.lost_bytes, arguments.suppressions));
  }
  if (arguments.allocations) {
    all.push_back(check_limit({profile, processes}, Budgeted::allocations, *arguments.allocations));
  }
  if (const Ending& ending = profile.processes[processes.front()].ending;
      ending.kind == Ending::Kind::exited && ending.code != 0) {
    profile.warnings.push_back(fmt::format(
        "the program exited with status {}, and may not have done all its work", ending.code));
  }
  return all;
}

void check_growths(Input& input, std::span<const std::size_t> processes, const Input& baseline,
                   const InputOptions& baseline_options, const CheckArguments& arguments,
                   std::vector<LimitResult>& results) {
  const std::string by_baseline = "by the baseline " + baseline_options.file;
  const std::vector<std::size_t> old_processes =
      or_cannot_judge(by_baseline, [&] { return judged_processes_of(baseline, baseline_options); });
  if (processes.size() > 1 && !has_every_process(baseline, baseline_options)) {
    input.profile.warnings.push_back(fmt::format(
        "the baseline has one process, so growth is judged only in the largest of these {}; make "
        "it again to judge them all",
        processes.size()));
    processes = processes.first(1);
  }
  const CheckedRun run{input.profile, processes};
  for (std::size_t index = 0; index < arguments.growths.size(); ++index) {
    const std::optional<Growth>& growth = arguments.growths[index];
    if (!growth) continue;
    const auto figure = static_cast<Budgeted>(index);
    or_cannot_judge(arguments.input.file, [&] { require_figure(run, figure); });
    results.push_back(or_cannot_judge(by_baseline, [&] {
      return check_growth(run, {baseline.profile, old_processes}, figure, *growth);
    }));
  }
}

void warn_of_hprof_peak(const Profile& profile, std::string_view side) {
  if (!profile.traits().is_garbage_collected || profile.digest) return;
  if (is_recorded(profile.processes.front())) return;
  print_warning(fmt::format("{}HPROF records no peak, so its largest table stands for one", side));
}

void run_check(const CheckArguments& arguments) {
  require_limits(arguments);
  const std::string& file = arguments.input.file;
  InputOptions baseline_options = arguments.input;
  baseline_options.file = arguments.baseline.value_or("");
  baseline_options.needs_process_in_both = true;
  std::pair<Input, Input> inputs = arguments.baseline
                                       ? read_pair(baseline_options, arguments.input)
                                       : std::pair(Input(), read_input(arguments.input));
  const Input& baseline = inputs.first;
  Input& input = inputs.second;

  const auto processes =
      or_cannot_judge(file, [&] { return judged_processes_of(input, arguments.input); });
  std::vector<LimitResult> results =
      or_cannot_judge(file, [&] { return check_limits(input.profile, processes, arguments); });
  if (arguments.baseline) {
    check_growths(input, processes, baseline, baseline_options, arguments, results);
  }

  for (const std::string& warning : input.profile.warnings) print_warning(warning);
  for (const std::string& warning : baseline.profile.warnings)
    print_warning("baseline: " + warning);
  if (std::ranges::count(results, Budgeted::peak, &LimitResult::figure) > 0) {
    warn_of_hprof_peak(input.profile, "");
    if (arguments.baseline) warn_of_hprof_peak(baseline.profile, "baseline: ");
  }
  // A limit that is surely exceeded fails the check, even if others can be neither passed nor
  // failed.
  const LimitResult& worst = *std::ranges::max_element(results, {}, &LimitResult::result);
  if (worst.result == LimitResult::Result::unproven) {
    throw Error("cannot judge {}: {}", printable(file), describe_doubt(input.profile, worst));
  }
  Screen screen = screen_for_stdout();
  const bool estimated =
      input.profile.sample_interval_bytes != 0 || baseline.profile.sample_interval_bytes != 0;
  show_results(input.profile, results, estimated, screen);
  write_stdout(screen.text());
  if (worst.is_over()) throw CLI::RuntimeError(kOverBudget);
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
  add_limit(command, "--max-lost", arguments->lost_bytes, parse_size, kSizes,
            "The most bytes that a scan may find lost at the exit, directly or not")
      ->type_name("SIZE");
  add_limit(command, "--max-allocations", arguments->allocations, parse_count,
            "a count such as 5000, 1,000,000 or 2.5M", "The most allocations in the whole run")
      ->type_name("N");
  const auto add_growth = [&](Budgeted figure, auto parse, const char* examples, const char* help) {
    return add_limit(command, kGrowthOptions[index_of(figure)],
                     arguments->growths[index_of(figure)], parse, examples, help);
  };
  constexpr const char* kGrowths = "a percentage or a size with its unit, such as 5% or 10M";
  add_growth(Budgeted::peak, parse_growth, kGrowths,
             "How far the peak may be over the baseline's: 5%, or a size")
      ->type_name("PERCENT|SIZE");
  add_growth(Budgeted::leaked, parse_growth, kGrowths, "The same for what is live at the exit")
      ->type_name("PERCENT|SIZE");
  add_growth(Budgeted::allocations, parse_count_growth,
             "a percentage or a count, such as 5% or 1000", "The same for the allocations")
      ->type_name("PERCENT|N");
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
  add_sigterm_option(command, arguments->input);
  add_input_options(command, arguments->input);
  command.callback([arguments] { run_check(*arguments); });
}

}  // namespace cairn::cli
