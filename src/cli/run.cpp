#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <memory>
#include <random>

#include "analysis/filtered_peak.h"
#include "analysis/processes.h"
#include "analysis/quantity.h"
#include "analysis/shared_holdings.h"
#include "base/output_file.h"
#include "base/plain_text.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/jvm_options.h"
#include "cli/program_words.h"
#include "cli/recordings.h"
#include "formats/cairn/cairn_writer.h"
#include "record/launch/launch.h"
#include "record/launch/numbered_profiles.h"
#include "record/launch/run_outputs.h"
#include "record/session/profile_builder.h"
#include "record/session/recording_reader.h"
#include "view/page/browser.h"
#include "view/text/summary.h"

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
  LaunchOptions launch{.settings = {.depth = 64, .max_stacks = 200'000, .follow_execs = true}};
};

std::string output_name(const RunArguments& arguments, std::uint32_t pid) {
  if (arguments.output == "-") throw Error("stdout is the program's; give -o a file");
  if (!arguments.output.empty()) return expand_output_name(arguments.output, pid);
  const std::filesystem::path program = arguments.launch.command.front();
  return fmt::format("{}.{}.cairn", program.filename().string(), pid);
}

// What has been recorded by now, the processes that are still running included.
Profile profile_so_far(ProfileBuilder builder, Collector& collector, Symbolizer& symbolizer,
                       const std::vector<std::string>& command) {
  collector.for_each_running([&](LedgerReader& ledger) {
    builder.finish(ledger, {Ending::Kind::running}, monotonic_nanoseconds());
  });
  return builder.build(collector.process_table(), symbolizer, command);
}

struct WriteResult {
  std::string file;     // Empty if the profile was not written.
  std::string failure;  // What went wrong, if anything.
};

// If the output cannot be written, saves the profile in the recording's folder. Unlike the ledgers,
// it has the names from files that are gone, and the processes whose ledgers were not kept.
WriteResult try_to_write(const Profile& profile, RunOutputs& outputs, const std::string& name,
                         const std::filesystem::path& fallback) {
  const std::string content = write_cairn(profile);
  try {
    return {.file = outputs.write(name, content)};
  } catch (const Error& failure) {
    try {
      if (!fallback.empty()) write_output_file(fallback, content);
    } catch (const Error&) {
      // Its ledgers can still be read.
    }
    return {.failure = failure.what()};
  }
}

WriteResult write_and_summarize(const std::function<Profile()>& make_profile, RunOutputs& outputs,
                                const std::string& name, const std::filesystem::path& fallback,
                                bool open) {
  std::string summary;
  WriteResult result;
  try {
    const Progress progress("naming frames and writing the profile");
    Profile profile = make_profile();
    result = try_to_write(profile, outputs, name, fallback);
    warn_of_approximate_peak(profile);
    expand_shared_part(profile, profile.processes[choose_process(profile, "")]);
    SummaryOptions options = summary_options_for(STDERR_FILENO);
    if (!result.file.empty()) options.file = result.file;
    summary = render_summary(profile, options);
    if (open) summary += write_and_open_report(profile, result.file.empty() ? name : result.file);
  } catch (const std::exception& error) {
    result = {.failure = fmt::format("cannot make the profile: {}", error.what())};
  }
  std::fputs(summary.c_str(), stderr);
  if (result.file.empty()) {
    std::fprintf(stderr, "cairn: %s\n", printable(result.failure).c_str());
  } else if (result.file != name) {
    std::fprintf(stderr, "cairn: warning: a newer run has taken %s, so this profile is in %s\n",
                 printable(name).c_str(), printable(result.file).c_str());
  }
  return result;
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
  Collector collector(launch.folder(), symbolizer, builder);
  if (!launch.settings().jvm) collector.sample_memory();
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
  const auto set_interval = [&settings](const std::string& size) {
    const std::uint64_t bytes = parse_size(size).value_or(0);
    if (bytes == 0 || bytes > 1 << 30) {
      throw Error("--sample={}: expected a size such as 512K, up to 1G", size);
    }
    settings.sample_bytes = static_cast<std::uint32_t>(bytes);
  };
  CLI::Option* const sample =
      command
          .add_option_function<std::string>(
              "--sample", set_interval,
              "Estimate, from one block in about so many allocated bytes, such as 512K")
          ->type_name("SIZE")
          ->excludes("--pages", "--stacks");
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
  command.add_option("--depth", settings.depth, "Frames kept of each stack")
      ->check(CLI::Range(1U, ledger::kMaxDepth))
      ->capture_default_str();
  command
      .add_option("--max-stacks", settings.max_stacks, "Distinct stacks kept whole, per process")
      ->check(CLI::Range(1U, ledger::kMaxStacks))
      ->capture_default_str();
  command.add_flag("--no-children", arguments->no_children,
                   "Record only the program, and leave its children a clean environment");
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
  add_jvm_options(command, settings);
  add_program_operand(command);
  command.callback([arguments, &program, &command] {
    apply_jvm_defaults(command, arguments->launch.settings);
    if (command.count("--sample") != 0 && command.count("--seed") == 0) {
      arguments->launch.settings.sample_seed = std::random_device()();
    }
    arguments->launch.command = program;
    arguments->launch.settings.follow_forks = !arguments->no_children;
    arguments->launch.settings.count_instructions = arguments->time_unit == "i";
    if (arguments->launch.settings.jvm && arguments->launch.settings.count_instructions) {
      throw Error("--jvm excludes --time-unit=i");
    }
    record(*arguments);
  });
}

}  // namespace cairn::cli
