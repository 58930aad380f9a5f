#include "cli/input.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "analysis/execution_tree.h"
#include "analysis/filtered_peak.h"
#include "analysis/judged_processes.h"
#include "analysis/process_pairing.h"
#include "analysis/processes.h"
#include "analysis/shared_holdings.h"
#include "analysis/totals.h"
#include "base/error.h"
#include "base/plain_text.h"
#include "base/progress.h"
#include "cli/recordings.h"
#include "view/text/summary.h"

namespace cairn::cli {
namespace {

struct FilterOption {
  const char* name;
  std::vector<std::string> Filters::*values;
  const char* value_name;
  const char* help;
};

constexpr std::array<FilterOption, 6> kFilterOptions = {{
    {"--alloc-fn", &Filters::alloc_fns, "NAME",
     "Treat this function as an allocator: blame its callers"},
    {"--alloc-fn-pattern", &Filters::alloc_fn_patterns, "GLOB",
     "The same, for every function that matches"},
    {"--ignore-fn", &Filters::ignore_fns, "NAME", "Leave out what this function itself allocates"},
    {"--ignore-fn-pattern", &Filters::ignore_fn_patterns, "GLOB",
     "The same, for every function that matches"},
    {"--focus", &Filters::focus, "NAME|GLOB",
     "Keep only what is allocated in or under this function"},
    {"--thread", &Filters::threads, "NAME|GLOB", "Keep only what threads of this name allocated"},
}};

// A digest has no stacks left to filter, so it must have been made with the same filters.
void require_same_filters(const Input& input, const InputOptions& options) {
  const std::optional<DigestOrigin>& digest = input.profile.digest;
  if (!digest || std::ranges::is_permutation(digest->filters, filter_arguments(options.filters))) {
    return;
  }
  const std::string filters = fmt::format("{}", fmt::join(digest->filters, " "));
  throw Error("{} is a digest that was made with {}; give the same filters, or make it again",
              printable(options.file), filters.empty() ? "no filters" : printable(filters));
}

// Without choosing a process.
Input read_filtered(const InputOptions& options) {
  const Progress progress("reading the profile");
  Input input{load_profile_or_recording(options.file)};
  if (!options.keeps_every_measure) keep_only_live_measure(input.profile);
  warn_of_approximate_peak(input.profile);
  if (options.allow_sigterm) count_sigterm_as_exit(input.profile);
  if (!input.profile.digest) {
    apply_filters(input.profile, options.filters);
  } else if (!filter_arguments(options.filters).empty()) {
    require_same_filters(input, options);
  }
  return input;
}

void choose_own_process(Input& input, const InputOptions& options) {
  // Such a digest was made of the chosen process, whose pid and number it does not have.
  if (input.profile.digest && input.profile.processes.size() == 1) return;
  input.process = choose_process(input.profile, options.process);
  expand_shared_part(input.profile, input.profile.processes[input.process]);
}

std::vector<MeasuredProcess> peaks_in(const Profile& profile) {
  std::vector<MeasuredProcess> peaks;
  peaks.reserve(profile.processes.size());
  for (const Process& process : profile.processes) {
    peaks.push_back({peaks.size(), peak_bytes_of(process)});
  }
  return peaks;
}

// A digest has neither the pids nor the numbers of a run's processes.
void choose_counterpart(Input& digest, const InputOptions& options, const Input& other) {
  if (digest.profile.processes.size() == 1) return;
  const std::optional<std::size_t> partner =
      pair_processes(digest.profile, peaks_in(digest.profile), other.profile,
                     peaks_in(other.profile))[other.process];
  if (!partner) {
    throw Error("{} has no process like the one that --process={} picks", printable(options.file),
                printable(options.process));
  }
  digest.process = *partner;
}

}  // namespace

void add_input_options(CLI::App& command, InputOptions& options) {
  command
      .add_option("FILE", options.file,
                  "A .cairn file, or one of Massif, ms_print, HPROF, pprof or DHAT; - for stdin")
      ->required()
      ->type_name("");
  add_selection_options(command, options);
}

void add_selection_options(CLI::App& command, InputOptions& options) {
  command
      .add_option("--process", options.process,
                  "Which process; by default, that with the largest peak")
      ->type_name("PID|#N|NAME");
  for (const FilterOption& filter : kFilterOptions) {
    // Not as a vector, where CLI11 would take "[abc]" for a list.
    const auto add = [&values = options.filters.*filter.values](const std::string& value) {
      values.push_back(value);
    };
    command.add_option_function<std::string>(filter.name, add, filter.help)
        ->trigger_on_parse()
        ->type_name(filter.value_name)
        ->group("Filters (each may be repeated)");
  }
}

std::vector<std::string> filter_arguments(const Filters& filters) {
  std::vector<std::string> arguments;
  for (const FilterOption& filter : kFilterOptions) {
    for (const std::string& value : filters.*filter.values) {
      arguments.push_back(fmt::format("{}={}", filter.name, value));
    }
  }
  return arguments;
}

Input read_input(const InputOptions& options) {
  Input input = read_filtered(options);
  choose_own_process(input, options);
  return input;
}

std::pair<Input, Input> read_pair(const InputOptions& first, const InputOptions& second) {
  Input one = read_filtered(first);
  require_same_filters(one, first);
  Input other = first.file == second.file ? one : read_filtered(second);
  require_same_filters(other, second);
  const auto is_only_choice = [&](const Input& side, const Input& counterpart) {
    return !first.needs_process_in_both && side.profile.processes.size() == 1 &&
           find_process(counterpart.profile, first.process);
  };
  if (is_only_choice(one, other)) {
    choose_own_process(one, {});
    choose_own_process(other, second);
  } else if (is_only_choice(other, one)) {
    choose_own_process(one, first);
    choose_own_process(other, {});
  } else if (first.process.empty() ||
             one.profile.digest.has_value() == other.profile.digest.has_value()) {
    choose_own_process(one, first);
    choose_own_process(other, second);
  } else if (one.profile.digest) {
    choose_own_process(other, second);
    choose_counterpart(one, first, other);
  } else {
    choose_own_process(one, first);
    choose_counterpart(other, second, one);
  }
  return {std::move(one), std::move(other)};
}

void print_warning(std::string_view warning) {
  fmt::print(stderr, "cairn: warning: {}\n", printable(warning));
}

void print_warnings(const Input& input, const InputOptions& options) {
  for (const std::string& warning : input.profile.warnings) print_warning(warning);
  print_process_choice(input, options, "this");
}

void print_process_choice(const Input& input, const InputOptions& options, std::string_view name) {
  const std::vector<Process>& processes = input.profile.processes;
  if (processes.size() == 1 || !options.process.empty()) return;
  fmt::print(stderr, "cairn: {} is process #{} ({}), the largest of {}; --process picks another\n",
             name, input.process + 1, printable(program_name_of(processes[input.process])),
             processes.size());
}

Screen screen_for_stdout() {
  constexpr std::size_t kUnlimitedColumns = 1000;
  const SummaryOptions terminal = summary_options_for(STDOUT_FILENO);
  return {::isatty(STDOUT_FILENO) != 0 ? terminal.width : kUnlimitedColumns, terminal.colour};
}

void write_stdout(std::string_view content) {
  if (std::fwrite(content.data(), 1, content.size(), stdout) != content.size() ||
      std::fflush(stdout) != 0) {
    throw Error("cannot write to standard output: {}", std::strerror(errno));
  }
}

}  // namespace cairn::cli
