#include <unistd.h>

#include <cstdio>
#include <memory>

#include "base/output_file.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/program_words.h"
#include "formats/cairn/cairn_writer.h"
#include "launch/launch.h"
#include "launch/output_name.h"
#include "launch/profile_builder.h"
#include "text/summary.h"

namespace cairn::cli {
namespace {

struct RunArguments {
  std::string output;
  bool no_children = false;
  LaunchOptions launch{.settings = {.depth = 64, .max_stacks = 500'000, .follow_execs = true}};
};

std::string output_name(const RunArguments& arguments, std::uint32_t pid) {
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
  return builder.build(collector.census(), symbolizer, command);
}

[[noreturn]] void record(const RunArguments& arguments) {
  const std::vector<std::string>& command = arguments.launch.command;
  Launch launch(arguments.launch);
  const std::string name = output_name(arguments, launch.pid());
  check_output_file(name);
  if (!std::filesystem::is_other(name)) launch.folder().link_from(name + ".recording");

  Symbolizer symbolizer;
  ProfileBuilder builder(launch.settings());
  Collector collector(launch.folder(), symbolizer, builder);
  const Ending ending = launch.run(collector);

  const bool has_descendants = collector.has_processes();
  std::optional<Progress> progress("naming frames and writing the profile");
  const Profile profile = has_descendants ? profile_so_far(builder, collector, symbolizer, command)
                                          : builder.build(collector.census(), symbolizer, command);
  write_output_file(name, write_cairn(profile));
  SummaryOptions options = summary_options_for(STDERR_FILENO);
  options.file = name;
  const std::string summary = render_summary(profile, options);
  progress.reset();
  std::fputs(summary.c_str(), stderr);

  if (has_descendants) {
    std::fputs(
        "cairn: some descendants are still running; the profile will be replaced when they end\n",
        stderr);
    launch.detach(collector, [&] {
      write_output_file(name, write_cairn(builder.build(collector.census(), symbolizer, command)));
    });
  }
  launch.folder().remove();
  end_as(ending);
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
  command.add_flag("--pages", settings.pages,
                   "Record mapped pages (mmap, mremap, brk) in place of heap blocks");
  command.add_flag("--check-stacks", settings.check_stacks,
                   "Compare every stack with libunwind's, and report how many differ (slow)");
  add_program_operand(command);
  command.callback([arguments, &program] {
    arguments->launch.command = program;
    arguments->launch.settings.follow_forks = !arguments->no_children;
    record(*arguments);
  });
}

}  // namespace cairn::cli
