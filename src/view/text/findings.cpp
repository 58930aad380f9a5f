#include "view/text/findings.h"

#include <fmt/core.h>

#include <cstring>

#include "analysis/curve.h"
#include "analysis/peak_certainty.h"
#include "base/name_list.h"
#include "base/plain_text.h"
#include "view/text/name_hint.h"
#include "view/text/runtime_hint.h"

namespace cairn {
namespace {

bool has_jvm(const Profile& profile) {
  return std::ranges::any_of(profile.modules, [](const Module& module) {
    return is_any(file_name_of(module.path), {"libjvm.so", "libjli.so"});
  });
}

// Mapped files are left out: --pages would count them whole, and the summary already names them.
bool needs_pages(const ResidentSplit& resident) {
  constexpr std::uint64_t kWorthMentioning = 32 << 20;
  const MemorySample& sample = resident.sample;
  const std::uint64_t mapped = sample.anonymous_bytes + sample.stack_bytes;
  return resident.is_mostly_not_heap() &&
         mapped > std::max(kWorthMentioning, sample.resident_bytes() / 4);
}

// Nothing if the profile has a scan, or could have none, or one would tell little.
std::optional<std::string> hint_at_scan(const Profile& profile, const Process& process,
                                        const Findings& findings) {
  constexpr std::uint64_t kMuchLive = 1 << 20;
  constexpr std::uint64_t kMuchFree = 16 << 20;
  if (!process.scans.empty() || !is_recorded(process) || profile.subject != Subject::heap_blocks ||
      profile.sample_interval_bytes != 0 || profile.is_attached) {
    return std::nullopt;
  }
  const std::string command = process.ending.kind == Ending::Kind::running
                                  ? fmt::format("cairn snapshot {} --scan", process.pid)
                                  : "cairn run --scan";
  if (const std::optional<ResidentSplit>& resident = findings.resident;
      resident && resident->allocator_bytes >= std::max(kMuchFree, resident->live_heap_bytes)) {
    return "Much is free but resident. To see what pins it: " + command;
  }
  const std::uint64_t live = findings.totals.live_at_end.value_or(Amount()).bytes;
  if (process.ending.kind == Ending::Kind::killed ||
      live < std::max(kMuchLive, findings.totals.peak_bytes / 4))
    return std::nullopt;
  return "To see what is lost, and what holds the rest: " + command;
}

}  // namespace

Findings findings_of(const Profile& profile, const Process& process, std::size_t max_holders,
                     const std::optional<SnapshotChoice>& at) {
  return findings_of(profile, Blame(profile), process, max_holders, at);
}

Findings findings_of(const Profile& profile, const Blame& blame, const Process& process,
                     std::size_t max_holders, const std::optional<SnapshotChoice>& at) {
  Findings findings{totals_of(profile, process), at ? at->index : peak_with_breakdown(process)};
  findings.growing = find_steady_growth(profile, blame, process, max_holders);
  findings.resident = largest_resident(process);
  if (profile.traits().is_garbage_collected) {
    if (const PeakCertainty peak = peak_certainty_of(profile, process); !peak.is_vouched_for()) {
      findings.hints.push_back(
          fmt::format("Here {}. For the most that was reachable, {}.", peak.reason, peak.remedy));
    }
    if (auto hint = findings.resident ? hint_at_native_memory(*findings.resident) : std::nullopt) {
      findings.hints.push_back(std::move(*hint));
    }
  } else if (has_jvm(profile)) {
    findings.hints.emplace_back(
        "This is a JVM's native memory. For its Java objects: cairn run --jvm");
  } else if (auto hint = findings.resident && profile.subject == Subject::heap_blocks
                             ? hint_at_runtime(process.runtime, *findings.resident)
                             : std::nullopt) {
    findings.hints.push_back(std::move(*hint));
  } else if (findings.resident && !profile.is_attached && needs_pages(*findings.resident) &&
             profile.subject == Subject::heap_blocks) {
    findings.hints.emplace_back(
        "Most resident memory is not heap. To see who maps it: cairn run --pages");
  }
  if (auto hint =
          findings.hints.empty() ? hint_at_scan(profile, process, findings) : std::nullopt) {
    findings.hints.push_back(std::move(*hint));
  }
  if (const std::optional<std::size_t> snapshot = findings.holders_snapshot) {
    const Breakdown breakdown = at ? at->live : breakdown_at(process, *snapshot);
    for (const Amount& live : breakdown) findings.held_bytes += live.bytes;
    findings.holders = find_holders(blame, process, breakdown, max_holders);
    for (const auto hint_at : {hint_at_depth, hint_at_names}) {
      if (auto hint = hint_at(profile, blame, process, breakdown))
        findings.hints.push_back(std::move(*hint));
    }
  }
  return findings;
}

bool has_early_peak(const Profile& profile, const Process& process, const Findings& findings) {
  if (!findings.totals.peak) return false;
  const Moment& peak = process.timeline[*findings.totals.peak].time;
  const Moment& end = process.timeline.back().time;
  const TimeUnit unit = profile.time_units.front();
  // Freeing a whole heap moves as many bytes as building it did, so bytes need a lower bar.
  return (unit != TimeUnit::bytes && ticks_of(peak, unit) < ticks_of(end, unit) / 3 * 2) ||
         peak.bytes < end.bytes / 2;
}

std::vector<SteadyGrowth> notable_growth(const Profile& profile, const Process& process,
                                         const Findings& findings) {
  constexpr std::uint64_t kLeastHiddenBytes = 16 << 10;
  const Totals& totals = findings.totals;
  // Growth up to a late peak is among the holders already, so it gets one line at most.
  const bool is_hidden = has_early_peak(profile, process, findings);
  const std::size_t most = is_hidden ? 2 : 1;
  const std::uint64_t least_bytes =
      is_hidden ? std::min(kLeastHiddenBytes, totals.peak_bytes / 100) : totals.peak_bytes / 10;
  std::vector<SteadyGrowth> notable;
  for (const SteadyGrowth& growth : findings.growing) {
    if (growth.holder.kept_by_runtime && !is_hidden) continue;
    const std::uint64_t bytes = growth.holder.live.bytes;
    const std::uint64_t left =
        totals.live_at_end.value_or(Amount{process.timeline.back().heap_bytes}).bytes;
    if (notable.size() < most && bytes >= least_bytes && (is_hidden || left >= bytes / 2)) {
      notable.push_back(growth);
    }
  }
  return notable;
}

std::string_view block_noun(const Profile& profile) { return profile.traits().block_noun; }

std::string describe_ending(const Ending& ending) {
  // Linux's, on both processors. glibc can name them only from 2.32.
  constexpr std::array kSignalNames = {
      "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
      "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
      "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
  switch (ending.kind) {
    case Ending::Kind::exited: return fmt::format("exited with status {}", ending.code);
    case Ending::Kind::killed:
      if (ending.code > 0 && ending.code <= std::ssize(kSignalNames)) {
        return fmt::format("killed by SIG{}",
                           kSignalNames[static_cast<std::size_t>(ending.code - 1)]);
      }
      return fmt::format("killed by signal {}", ending.code);
    case Ending::Kind::replaced: return "replaced by exec";
    case Ending::Kind::running: return "still running";
    case Ending::Kind::unknown: break;
  }
  return "";
}

std::string command_line_of(const Process& process) {
  // Massif's files have already lost their quotes.
  if (process.written_header) return printable(process.written_header->command);
  std::string line;
  for (const std::string& word : process.command) {
    line += (line.empty() ? "" : " ") + shell_quoted(word);
  }
  return line;
}

}  // namespace cairn
