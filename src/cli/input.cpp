#include "cli/input.h"

#include <array>
#include <cerrno>
#include <cstdio>

#include "analysis/processes.h"
#include "base/error.h"
#include "base/plain_text.h"
#include "base/progress.h"
#include "cli/recordings.h"

namespace cairn::cli {
namespace {

struct FilterOption {
  const char* name;
  std::vector<std::string> Filters::*values;
  const char* value_name;
  const char* help;
};

constexpr std::array<FilterOption, 5> kFilterOptions = {{
    {"--alloc-fn", &Filters::alloc_fns, "NAME",
     "Treat this function as an allocator: blame its callers"},
    {"--alloc-fn-pattern", &Filters::alloc_fn_patterns, "GLOB",
     "The same, for every function that matches"},
    {"--ignore-fn", &Filters::ignore_fns, "NAME", "Leave out what this function itself allocates"},
    {"--ignore-fn-pattern", &Filters::ignore_fn_patterns, "GLOB",
     "The same, for every function that matches"},
    {"--focus", &Filters::focus, "NAME|GLOB",
     "Keep only what is allocated in or under this function"},
}};

}  // namespace

void add_input_options(CLI::App& command, InputOptions& options) {
  command
      .add_option("FILE", options.file,
                  "A .cairn file, a massif.out or ms_print's text; - for stdin")
      ->required()
      ->type_name("");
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
  const Progress progress("reading the profile");
  Input input{load_profile_or_recording(options.file)};
  apply_filters(input.profile, options.filters);
  input.process = choose_process(input.profile, options.process);
  return input;
}

void print_warning(std::string_view warning) {
  fmt::print(stderr, "cairn: warning: {}\n", printable(warning));
}

void print_warnings(const Input& input, const InputOptions& options) {
  for (const std::string& warning : input.profile.warnings) print_warning(warning);
  const std::vector<Process>& processes = input.profile.processes;
  if (processes.size() > 1 && options.process.empty()) {
    fmt::print(
        stderr, "cairn: this is process #{} ({}), the largest of {}; --process picks another\n",
        input.process + 1, printable(program_name_of(processes[input.process])), processes.size());
  }
}

void write_stdout(std::string_view content) {
  if (std::fwrite(content.data(), 1, content.size(), stdout) != content.size() ||
      std::fflush(stdout) != 0) {
    throw Error("cannot write to standard output: {}", std::strerror(errno));
  }
}

}  // namespace cairn::cli
