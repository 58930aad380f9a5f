// cairn leaks, cairn owners and cairn resident.

#include <memory>
#include <nlohmann/json.hpp>

#include "analysis/totals.h"
#include "base/error.h"
#include "base/plain_text.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "view/text/place_text.h"
#include "view/text/scan/scan_reports.h"
#include "view/text/units.h"

namespace cairn::cli {
namespace {

struct ScanCommand {
  const char* name;
  const char* help;
  const char* usual_at;
  std::size_t usual_rows;
  bool is_for_java;
  void (*show)(const ScanReport&, Screen&);
  nlohmann::ordered_json (*json)(const ScanReport&);
};

struct ScanArguments {
  InputOptions input;
  std::string at;
  std::string function;
  std::optional<std::uint32_t> top;
  bool json = false;
};

const Scan& chosen_scan(const Input& input, const ScanCommand& command,
                        const ScanArguments& arguments) {
  const Process& process = input.profile.processes[input.process];
  const std::string file = printable(arguments.input.file);
  if (input.profile.traits().is_garbage_collected && !command.is_for_java) {
    throw Error(
        "{} has a JVM's objects, which its collector frees and moves; cairn owners says who holds "
        "them",
        file);
  }
  const std::string at = arguments.at.empty() ? command.usual_at : arguments.at;
  const Scan* scan = at == "peak" ? peak_scan_of(process) : last_scan_of(process);
  if (scan == nullptr && process.scans.empty()) {
    throw Error(
        "{} has no scan; record with cairn run --scan, or take one with cairn snapshot PID --scan",
        file);
  }
  if (scan == nullptr)
    throw Error("{} has no scan of the end; --at=peak shows the one that it has", file);
  if (!scan->failure.empty()) {
    const Scan* const other = peak_scan_of(process);
    throw Error("{} has no scan at the {}: {}{}", file, name_of(scan->point),
                printable(scan->failure),
                other->failure.empty() ? "; --at=peak shows the one that it has" : "");
  }
  return *scan;
}

void report_scan(const ScanCommand& command, const ScanArguments& arguments) {
  const Input input = read_input(arguments.input);
  const Scan& whole = chosen_scan(input, command, arguments);
  const std::optional<Scan> part =
      arguments.function.empty()
          ? std::nullopt
          : std::optional(blocks_from(input.profile, whole, arguments.function));
  const std::size_t rows = arguments.top.value_or(arguments.json ? 0 : command.usual_rows);
  const ScanReport report{input.profile, part ? *part : whole, rows == 0 ? SIZE_MAX : rows};
  print_warnings(input, arguments.input);
  const std::uint64_t seen = total_of(whole).live.bytes;
  if (const std::uint64_t peak = peak_bytes_of(input.profile.processes[input.process]);
      whole.point == Scan::Point::peak && seen < peak - peak / 10) {
    print_warning(
        fmt::format("this scan saw {} of a peak of {}", format_bytes(seen), format_bytes(peak)));
  }
  if (arguments.json) return write_stdout(json_text(command.json(report)));
  Screen screen = screen_for_stdout();
  command.show(report, screen);
  write_stdout(screen.text());
}

void add_scan_command(CLI::App& app, const ScanCommand& command) {
  const auto arguments = std::make_shared<ScanArguments>();
  CLI::App& added = *app.add_subcommand(command.name, command.help);
  added
      .add_option("--at", arguments->at,
                  fmt::format("Which scan: peak, or exit, which is also a snapshot's (default: {})",
                              command.usual_at))
      ->check(CLI::IsMember({"peak", "exit"}).description(""))
      ->type_name("WHEN");
  added
      .add_option("--top", arguments->top,
                  fmt::format("Show so many rows (default: {}, or all in JSON); 0 shows all",
                              command.usual_rows))
      ->type_name("N");
  added.add_flag("--json", arguments->json, "Print JSON, with whole names");
  add_input_options(added, arguments->input);
  if (command.show == show_owners) {
    added
        .add_option("FUNCTION", arguments->function,
                    "Show only the paths that keep this function's blocks alive")
        ->type_name("");
  }
  added.callback([command, arguments] { report_scan(command, *arguments); });
}

}  // namespace

void add_scan_commands(CLI::App& app) {
  add_scan_command(app, {"leaks", "List the blocks that nothing points to any more, from a scan",
                         "exit", 15, false, show_leaks, leaks_json});
  add_scan_command(app, {"owners", "Show which variables keep how much alive, from a scan", "peak",
                         30, true, show_owners, owners_json});
  add_scan_command(app, {"resident", "Show what keeps the heap's pages resident, from a scan",
                         "exit", 10, false, show_residency, residency_json});
}

}  // namespace cairn::cli
