#include "text/findings.h"

#include <fmt/core.h>

#include <cstring>

#include "analysis/name_list.h"
#include "base/plain_text.h"
#include "text/units.h"

namespace cairn {
namespace {

// Empty if the module has the best names that there are.
std::string how_to_get_names(const Module& module) {
  if (module.names == NameSource::unknown || module.names == NameSource::debug_info) return "";
  if (module.names == NameSource::missing_file) {
    return "which was deleted or rebuilt. For names, keep it in place and record again";
  }
  return fmt::format(
      "which has {}. For {}, {} and record again",
      module.names == NameSource::symbol_table ? "no debug information" : "been stripped",
      module.names == NameSource::symbol_table ? "lines" : "names and lines",
      is_system_module(module.path) ? "install its debug symbols or set DEBUGINFOD_URLS,"
                                    : "build it with -g, do not strip it,");
}

void hint_at_names(const Profile& profile, std::uint64_t heap_bytes, Findings& findings) {
  const Table<ModuleId, std::uint64_t>& bytes = findings.holders.bytes_by_module;
  ModuleId worst = ModuleId::none;
  std::uint64_t most = heap_bytes / 10;
  for (const ModuleId id : bytes.ids()) {
    if (bytes[id] <= most || how_to_get_names(profile.modules[id]).empty()) continue;
    worst = id;
    most = bytes[id];
  }
  if (worst == ModuleId::none) return;
  const Module& module = profile.modules[worst];
  findings.hints.push_back(fmt::format("{} of the peak is in {}, {}.",
                                       format_share(most, heap_bytes), file_name_of(module.path),
                                       how_to_get_names(module)));
}

bool has_jvm(const Profile& profile) {
  return std::ranges::any_of(profile.modules, [](const Module& module) {
    return is_any(file_name_of(module.path), {"libjvm.so", "libjli.so"});
  });
}

// Unless the heap was never higher than at the end, of which either a warning speaks, or it is
// exact.
void explain_java_peak(const Process& process, Findings& findings) {
  if (process.timeline.empty() ||
      findings.totals.peak_bytes == process.timeline.back().heap_bytes) {
    return;
  }
  findings.hints.emplace_back(
      "The peak is the most that any garbage collection left. One of the young generation also "
      "leaves the old objects that have died.");
}

}  // namespace

Findings findings_of(const Profile& profile, const Process& process, std::size_t max_holders) {
  return findings_of(profile, Blame(profile), process, max_holders);
}

Findings findings_of(const Profile& profile, const Blame& blame, const Process& process,
                     std::size_t max_holders) {
  Findings findings{totals_of(profile, process), peak_with_breakdown(process)};
  findings.resident = largest_resident(process);
  if (profile.subject == Subject::java_objects) {
    explain_java_peak(process, findings);
  } else if (has_jvm(profile)) {
    findings.hints.emplace_back(
        "This is a JVM's native memory. For its Java objects: cairn run --jvm");
  } else if (findings.resident && findings.resident->is_mostly_not_heap() &&
             profile.subject == Subject::heap_blocks) {
    findings.hints.emplace_back(
        "Most resident memory is not heap. To see who maps it: cairn run --pages");
  }
  if (const std::optional<std::size_t> snapshot = findings.holders_snapshot) {
    findings.holders =
        find_holders(profile, blame, process, breakdown_at(process, *snapshot), max_holders);
    hint_at_names(profile, process.timeline[*snapshot].heap_bytes, findings);
  }
  return findings;
}

std::string_view block_noun(const Profile& profile) {
  return profile.subject == Subject::java_objects ? "object" : "block";
}

std::string describe_ending(const Ending& ending) {
  switch (ending.kind) {
    case Ending::Kind::exited: return fmt::format("exited with status {}", ending.code);
    case Ending::Kind::killed:
      if (const char* name = ::sigabbrev_np(ending.code))
        return fmt::format("killed by SIG{}", name);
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
