#include "launch/profile_builder.h"

#include "analysis/allocator_frames.h"
#include "analysis/runtime_sites.h"
#include "launch/reading/gaps.h"
#include "launch/reading/read_process.h"

namespace cairn {

ProfileBuilder::ProfileBuilder(const ledger::Settings& settings) : settings_(settings) {
  profile_.time_units = {TimeUnit::milliseconds, TimeUnit::bytes};
  profile_.subject = settings.pages ? Subject::pages : Subject::heap_blocks;
}

ProfileBuilder::ProfileBuilder(const ProfileBuilder& other)
    : settings_(other.settings_),
      profile_(other.profile_),
      code_(profile_, other.code_),
      starts_(other.starts_),
      gaps_(other.gaps_) {}

void ProfileBuilder::finish(LedgerReader& ledger, Ending ending, std::uint64_t end_nanoseconds) {
  std::string who = fmt::format("pid {}", ledger.header().pid);
  try {
    Process process =
        read_process(ledger, code_, ending.kind == Ending::Kind::running, end_nanoseconds);
    const std::uint64_t start = ledger.header().start_nanoseconds;
    process.ending = ending;
    process.start_microseconds = start / 1000;
    if (!process.command.empty()) {
      who = fmt::format("{} ({})", std::filesystem::path(process.command[0]).filename().string(),
                        who);
    }
    profile_.processes.push_back(std::move(process));
    starts_.push_back(start);
    for (const Gap& gap : gaps_of(ledger.header(), settings_)) note_gap(who, gap.text, gap.is_loss);
  } catch (const DamagedLedger& damage) {
    note_gap(who, fmt::format("left out, as it wrote over cairn's memory: {}", damage.what()),
             true);
  }
}

void ProfileBuilder::note_gap(const std::string& who, const std::string& gap, bool is_loss) {
  ++gaps_.try_emplace(gap, Affected{who}).first->second.count;
  if (is_loss) profile_.complete = false;
}

void ProfileBuilder::add_warnings(const Census& census) {
  for (const auto& [gap, affected] : gaps_) {
    const std::string others =
        affected.count == 1 ? "" : fmt::format(" and {} more processes", affected.count - 1);
    profile_.warnings.push_back(fmt::format("{}{}: {}", affected.first, others, gap));
  }
  for (const Census::Absence& absence : census.absences()) {
    profile_.warnings.push_back(absence.text);
    if (absence.is_loss) profile_.complete = false;
  }
}

Profile ProfileBuilder::build(const Census& census, Symbolizer& symbolizer,
                              const std::vector<std::string>& command) {
  add_warnings(census);
  std::vector<Process>& processes = profile_.processes;
  for (std::size_t index = 0; index < processes.size(); ++index) {
    // A parent learns of a death after the ledger was let go of.
    if (processes[index].ending.kind == Ending::Kind::unknown) {
      processes[index].ending = census.ending_of(processes[index].pid, starts_[index]);
    }
  }
  if (processes.empty()) {
    processes.push_back({.command = command, .timeline = {{.has_breakdown = true}}, .peak = 0});
    profile_.complete = false;
    if (profile_.warnings.empty()) profile_.warnings.emplace_back("no process was recorded");
  }
  std::ranges::stable_sort(processes, {}, &Process::start_microseconds);
  const std::uint64_t first_start = processes.front().start_microseconds;
  for (Process& process : processes) process.start_microseconds -= first_start;

  symbolizer.name_frames(profile_);
  if (profile_.subject == Subject::heap_blocks) {
    strip_allocator_frames(profile_);
    mark_runtime_sites(profile_);
  }
  return std::move(profile_);
}

}  // namespace cairn
