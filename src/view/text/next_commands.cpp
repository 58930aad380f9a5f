#include "view/text/next_commands.h"

#include <fmt/core.h>

#include "analysis/scans.h"
#include "base/plain_text.h"

namespace cairn {
namespace {

// So many allocations cost time, and most were of blocks that did not stay.
bool has_churn(const Totals& totals) {
  constexpr std::uint64_t kManyAllocations = 50'000;
  return totals.allocated && totals.allocated->blocks >= kManyAllocations &&
         totals.allocated->bytes / 2 >= totals.peak_bytes;
}

// From main down is the way to look at a heap that is spread over many places.
bool has_main_holder(const Findings& findings) {
  const std::vector<Holder>& holders = findings.holders.largest;
  return !holders.empty() && holders[0].live.bytes >= findings.held_bytes / 5;
}

// A moment at which a holder that grew has its memory: before the end, if it is all freed by then.
std::string moment_of_growth(const Profile& profile, const Process& process,
                             const SteadyGrowth& growth) {
  const std::vector<Snapshot>& timeline = process.timeline;
  std::size_t index = timeline.size() - 1;
  const auto shows_it = [&] {
    return timeline[index].has_breakdown && timeline[index].heap_bytes >= growth.holder.live.bytes;
  };
  if (shows_it() && profile.has(Measure::exit) && process.ending.kind != Ending::Kind::running)
    return "exit";
  while (index > 0 && !shows_it()) --index;
  return fmt::format("snapshot:{}", index);
}

}  // namespace

std::vector<std::string> next_commands(const Profile& profile, std::size_t process,
                                       const Findings& findings, const SummaryOptions& options) {
  std::vector<std::string> commands;
  if (options.file.empty()) return commands;
  const auto add = [&](std::string_view name, std::string_view further) {
    std::string command = fmt::format(
        "cairn {} {}{}", name,
        shell_quoted(options.file.starts_with('-') ? "./" + options.file : options.file), further);
    if (profile.processes.size() > 1) command += fmt::format(" --process='#{}'", process + 1);
    for (const std::string& option : options.filters) command += " " + shell_quoted(option);
    commands.push_back(std::move(command));
  };
  if (const Scan* scan = peak_scan_of(profile.processes[process]);
      scan != nullptr && scan->failure.empty()) {
    add("owners", "");
    const Scan* const last = last_scan_of(profile.processes[process]);
    if (last != nullptr && last->failure.empty() && !profile.traits().is_garbage_collected) {
      add(total_of(*last).lost != Amount() ? "leaks" : "resident", "");
    }
    return commands;
  }
  const Totals& totals = findings.totals;
  if (findings.held_bytes != 0) {
    std::string further = has_main_holder(findings) ? " --bottom-up" : "";
    if (options.at) further += " " + shell_quoted("--at=" + options.typed_at);
    add("tree", further);
  } else if (!findings.holders_snapshot && totals.peak_bytes != 0) {
    add("print", "");
  }
  const Process& shown = profile.processes[process];
  const std::vector<SteadyGrowth> growing = notable_growth(profile, shown, findings);
  if (!growing.empty() && !options.at && has_early_peak(profile, shown, findings)) {
    add("tree", " --bottom-up --at=" + moment_of_growth(profile, shown, growing.front()));
  } else if (has_churn(totals) ||
             (commands.empty() && totals.allocated.value_or(Amount()).blocks != 0)) {
    add("churn", "");
  }
  return commands;
}

}  // namespace cairn
