#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <memory>
#include <random>

#include "analysis/quantity.h"
#include "base/output_file.h"
#include "base/plain_text.h"
#include "cli/commands.h"
#include "cli/jvm_options.h"
#include "cli/profile_output.h"
#include "cli/program_words.h"
#include "cli/recording_options.h"
#include "cli/recordings.h"
#include "formats/cairn/cairn_writer.h"
#include "record/launch/launch.h"
#include "record/launch/numbered_profiles.h"
#include "record/launch/run_outputs.h"
#include "record/session/profile_builder.h"
#include "record/session/recording_reader.h"

namespace cairn::cli {
namespace {

struct RunArguments {
  std::string output;
  bool no_children = false;
  bool open = false;
  std::uint64_t every_microseconds = 0;
  std::size_t most_kept = 5;
  std::string time_unit = "ms";
  std::vector<std::string> debug_folders;
  LaunchOptions launch{
      .settings = {.depth = kUsualDepth, .max_stacks = kUsualMostStacks, .follow_execs = true}};
};

std::string output_name(const RunArguments& arguments, std::uint32_t pid) {
  if (arguments.output == "-") throw Error("stdout is the program's; give -o a file");
  if (!arguments.output.empty()) return expand_output_name(arguments.output, pid);
  const std::filesystem::path program = arguments.launch.command.front();
  return fmt::format("{}.{}.cairn", program.filename().string(), pid);
}

// A failure is reported at once, since a server may run for weeks, but only when it is a new one.
void write_numbered_profiles(const RunArguments& arguments, const std::string& name,
                             Collector& collector, std::function<Profile()> make_profile) {
  auto write = [files = NumberedProfiles(name, arguments.most_kept), has_failed = false,
                make_profile = std::move(make_profile)]() mutable {
    try {
      const auto now = std::chrono::system_clock::now().time_since_epoch();
      Profile profile = make_profile();
      profile.taken_unix_microseconds =
          static_cast<std::uint64_t>(now / std::chrono::microseconds(1));
      files.write(write_cairn(profile));
      has_failed = false;
    } catch (const std::exception& error) {
      if (std::exchange(has_failed, true)) return;
      std::fprintf(stderr, "cairn: warning: --every: %s\n", printable(error.what()).c_str());
    }
  };
  collector.repeat(arguments.every_microseconds * 1000, std::move(write));
}

[[noreturn]] void record(const RunArguments& arguments) {
  const std::vector<std::string>& command = arguments.launch.command;
  Symbolizer symbolizer(name_options_with(arguments.debug_folders));
  Launch launch(arguments.launch);
  const std::string name = output_name(arguments, launch.pid());
  if (std::error_code ignored; std::filesystem::equivalent(name, launch.program_path(), ignored)) {
    throw Error("{} is the program itself; give -o another name", name);
  }
  check_output_file(name);
  link_recording(launch.folder(), name, Link::visible);
  const std::filesystem::path folder = launch.folder().path();

  ProfileBuilder builder(launch.settings(), folder, arguments.every_microseconds != 0);
  Scanner scanner(launch.settings(), folder, symbolizer);
  builder.use_scanner(scanner);
  Collector collector(launch.folder(), symbolizer, builder);
  collector.sample_memory();
  const auto whole = [&] { return builder.build(collector.process_table(), symbolizer, command); };
  const auto so_far = [&] { return profile_so_far(builder, collector, symbolizer, command); };
  if (arguments.every_microseconds != 0)
    write_numbered_profiles(arguments, name, collector, so_far);
  const Ending ending = launch.run(collector, {name});

  RunOutputs& outputs = launch.outputs();
  const bool has_descendants = collector.has_processes();
  const WriteResult result =
      has_descendants
          ? write_and_summarize(so_far, outputs, name, {}, arguments.open)
          : write_and_summarize(whole, outputs, name, unwritten_profile_in(folder), arguments.open);
  const bool is_written = !result.file.empty();
  if (!is_written) {
    std::fprintf(stderr, "cairn: nothing is lost: the recording is kept in %s\n%s",
                 printable(folder.string()).c_str(), how_to_keep_recording(folder, name).c_str());
  }

  if (has_descendants) {
    std::fputs(
        "cairn: some descendants are still running; the profile will be replaced when they end\n",
        stderr);
    if (std::error_code ignored;
        result.file == name && std::filesystem::is_regular_file(name, ignored)) {
      std::fprintf(stderr, "cairn: if a newer run has taken its name by then, it goes to %s\n",
                   printable(outputs.spare_name(name)).c_str());
    }
    launch.detach(collector, [&] {
      if (try_to_write(whole(), outputs, name, unwritten_profile_in(folder)).file.empty()) {
        launch.folder().let_go();
      }
    });
  }
  if (is_written) launch.folder().remove();
  const bool is_success = ending == Ending{Ending::Kind::exited, 0};
  end_as(is_success && !is_written ? Ending{Ending::Kind::exited, kBadUsageOrInput} : ending);
}

void add_production_options(CLI::App& command, RunArguments& arguments) {
  ledger::Settings& settings = arguments.launch.settings;
  CLI::Option* const sample = add_sample_option(command, settings)->excludes("--pages", "--stacks");
  command.add_option("--seed", settings.sample_seed, "Pick the same native samples in every run")
      ->needs(sample);
  const auto set_pause = [&arguments](const std::string& time) {
    arguments.every_microseconds = parse_duration(time).value_or(0);
    if (arguments.every_microseconds < 100'000 ||
        arguments.every_microseconds > 3'600'000'000'000) {
      throw Error("--every={}: expected a time such as 30s or 5min, from 100ms to 1000h", time);
    }
  };
  CLI::Option* const every =
      command
          .add_option_function<std::string>(
              "--every", set_pause, "Also write numbered profiles as it runs, such as every 5min")
          ->type_name("DURATION");
  command
      .add_option("--keep", arguments.most_kept, "How many of the newest numbered profiles stay")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str()
      ->needs(every);
}

}  // namespace

void add_run_command(CLI::App& app, const std::vector<std::string>& program) {
  const auto arguments = std::make_shared<RunArguments>();
  ledger::Settings& settings = arguments->launch.settings;
  CLI::App& command =
      *app.add_subcommand("run", "Record every allocation of a program, and print a summary");
  command
      .add_option("-o,--output", arguments->output,
                  "The profile to write (default: PROGRAM.PID.cairn); %p is the program's pid, "
                  "and %q{VAR} a variable")
      ->type_name("FILE");
  add_stack_options(command, settings);
  command.add_flag("--no-children", arguments->no_children,
                   "Record only the program, and leave its children a clean environment");
  add_python_option(command, settings);
  command.add_flag("--keep-arguments", settings.keep_arguments,
                   "Store every process's whole command line, credentials included");
  command.add_flag("--open", arguments->open,
                   "Also write the HTML report, and open it in a browser");
  command.add_flag("--pages", settings.pages,
                   "Record mapped pages (mmap, mremap, brk) in place of heap blocks");
  command
      .add_option("--time-unit", arguments->time_unit,
                  "i also counts instructions, which makes the timeline repeatable")
      ->check(CLI::IsMember({"ms", "i"}))
      ->envname("CAIRN_TIME_UNIT")
      ->capture_default_str();
  command.add_flag("--stacks", settings.measure_stacks,
                   "Add the threads' stack bytes to the timeline and the peak");
  command.add_flag(
      "--check-stacks", settings.check_stacks,
      "Compare every stack with another unwinder's, and report how many differ (slow)");
  add_debug_folder_option(command, arguments->debug_folders);
  add_production_options(command, *arguments);
  command
      .add_flag("--scan", settings.scan,
                "Follow the heap's pointers near the peak and at the exit, for cairn leaks, owners "
                "and resident")
      ->excludes("--pages", "--sample", "--stacks", "--check-stacks");
  add_jvm_options(command, settings);
  add_program_operand(command);
  command.callback([arguments, &program, &command] {
    apply_jvm_defaults(command, arguments->launch.settings);
    if (command.count("--sample") != 0 && command.count("--seed") == 0) {
      arguments->launch.settings.sample_seed = std::random_device()();
    }
    arguments->launch.command = program;
    arguments->launch.settings.follow_forks = !arguments->no_children;
    if (command.count("--pages") + command.count("--check-stacks") != 0)
      arguments->launch.settings.python = false;
    arguments->launch.settings.count_instructions = arguments->time_unit == "i";
    if (arguments->launch.settings.jvm && arguments->launch.settings.count_instructions) {
      throw Error("--jvm excludes --time-unit=i");
    }
    if (arguments->launch.settings.scan && arguments->launch.settings.count_instructions) {
      throw Error("--scan excludes --time-unit=i");
    }
    record(*arguments);
  });
}

}  // namespace cairn::cli
