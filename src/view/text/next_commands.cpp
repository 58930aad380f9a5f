#include "view/text/next_commands.h"

#include <fmt/core.h>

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
  const Totals& totals = findings.totals;
  if (findings.held_bytes != 0) {
    std::string further = has_main_holder(findings) ? " --bottom-up" : "";
    if (options.at) further += " " + shell_quoted("--at=" + options.typed_at);
    add("tree", further);
  } else if (!findings.holders_snapshot && totals.peak_bytes != 0) {
    add("print", "");
  }
  if (has_churn(totals) || (commands.empty() && totals.allocated.value_or(Amount()).blocks != 0)) {
    add("churn", "");
  }
  return commands;
}

}  // namespace cairn
