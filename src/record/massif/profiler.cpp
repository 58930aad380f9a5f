#include "record/massif/profiler.h"

#include <unistd.h>

#include <algorithm>

#include "base/plain_text.h"
#include "formats/massif/massif_writer.h"
#include "record/massif/options.h"
#include "record/symbols/module_names.h"

namespace cairn::massif {
namespace {

std::string process_name(const std::vector<std::string>& command, std::uint32_t pid) {
  return fmt::format("{} (pid {})", command.empty() ? "a program" : command.front(), pid);
}

}  // namespace

Profiler::Profiler(const Options& options, Launch& launch)
    : options_(options),
      outputs_(launch.outputs()),
      first_pid_(launch.pid()),
      launcher_pid_(static_cast<std::uint32_t>(::getpid())),
      symbolizer_(options.names),
      collector_(launch.folder(), symbolizer_, *this),
      files_by_pid_{{first_pid_, 1}} {}

void Profiler::poll(LedgerReader& ledger) {
  names_just_written_.clear();
  if (ledger.header().pid != 0) process_of(ledger).read_journal();
}

FollowedProcess& Profiler::process_of(LedgerReader& ledger) {
  const std::uint32_t number = ledger.number();
  if (const auto known = processes_.find(number); known != processes_.end()) return known->second;
  ledger.refresh();
  const std::uint32_t parent = ledger.header().forked_from;
  if (const auto known = processes_.find(parent); known != processes_.end()) {
    known->second.read_journal();
  }
  std::optional<ForkState> inherited;
  if (auto node = fork_states_.extract(number)) inherited = std::move(node.mapped());
  if (!commands_.contains(number)) commands_[number] = command_of(ledger);
  was_program_recorded_ |= is_program(ledger);

  const auto on_fork = [this, number](std::uint32_t child, ForkState childs) {
    fork_states_.insert_or_assign(child, std::move(childs));
    commands_[child] = commands_[number];
  };
  return processes_
      .try_emplace(number, ledger, symbolizer_, options_, std::move(inherited), on_fork)
      .first->second;
}

// In another pid namespace, or after the program's end, a descendant may have the program's pid.
bool Profiler::is_program(const LedgerReader& ledger) const {
  const ledger::Header& header = ledger.header();
  return header.pid == first_pid_ && header.parent_pid == launcher_pid_ && header.forked_from == 0;
}

// The plain name of the program's pid is kept for the program, which may end last.
std::string Profiler::take_file_name(const LedgerReader& ledger) {
  const std::uint32_t pid = ledger.header().pid;
  if (is_program(ledger) && !std::exchange(is_programs_name_taken_, true)) {
    return file_name_for(options_.out_file, pid);
  }
  return file_name_for(options_.out_file, pid, ++files_by_pid_[pid]);
}

// Massif shows the program as it was typed, or given to exec: a script, and not its interpreter.
std::vector<std::string> Profiler::command_of(const LedgerReader& ledger) {
  const ledger::Header& header = ledger.header();
  const std::string path =
      collector_.process_table().program_of(header.pid, header.start_nanoseconds);
  if (!path.empty() && is_program(ledger) && !was_program_recorded_) {
    return options_.launch.command;
  }
  std::vector<std::string> words;
  try {
    words = ledger.command();
  } catch (const DamagedLedger& damage) {
    warn(process_name({}, header.pid), damage.what());
  }
  if (path.empty() || words.empty()) return words;
  // The interpreter and its one option come before a script's path.
  const auto reach = words.begin() + std::min<std::ptrdiff_t>(std::ssize(words), 3);
  if (const auto script = std::find(words.begin(), reach, path); script != reach) {
    words.erase(words.begin(), script);
  }
  words.front() = path;
  return words;
}

void Profiler::finish(LedgerReader& ledger, Ending ending, std::uint64_t end_nanoseconds) {
  FollowedProcess& process = process_of(ledger);
  const std::uint32_t pid = ledger.header().pid;
  const std::string who = process_name(commands_[ledger.number()], pid);
  if (ending.kind != Ending::Kind::replaced) {
    Profile profile = process.finish(ending, end_nanoseconds);
    profile.processes.front().command = commands_[ledger.number()];
    const std::vector<Gap> gaps = process.gaps();
    for (const Gap& gap : gaps) warn(who, gap.text);
    warn_of_lost_names(who, profile);
    write_file(profile, pid, take_file_name(ledger), gaps);
  } else if (is_program(ledger) && !options_.launch.settings.follow_execs) {
    warn(who, "no profile, as it ran another program by exec; --trace-children=yes follows that");
  }
  discard(ledger);
}

void Profiler::warn_of_lost_names(const std::string& who, Profile& profile) {
  symbolizer_.add_warnings(profile);
  for (const std::string& warning : profile.warnings) warn(who, warning);

  std::set<ModuleId> unnamed;
  for (const Frame& frame : profile.frames) {
    if (frame.locations.empty() && frame.module != ModuleId::none) unnamed.insert(frame.module);
  }
  for (const ModuleId id : unnamed) {
    const Module& module = profile.modules[id];
    if (symbolizer_.names_of(module).best_source() != NameSource::missing_file) continue;
    warn(who, fmt::format("frames in {} have no names, as the file was deleted or overwritten, or "
                          "cannot be read",
                          module.path));
  }
}

void Profiler::discard(const LedgerReader& ledger) {
  processes_.erase(ledger.number());
  fork_states_.erase(ledger.number());
  commands_.erase(ledger.number());
}

void Profiler::write_file(const Profile& profile, std::uint32_t pid, const std::string& name,
                          const std::vector<Gap>& gaps) {
  // Without %p, processes share a name, and the last to end keeps it. When several are found ended
  // at once, that is most likely the oldest, which waited for the others.
  if (!names_just_written_.insert(name).second) return;
  MassifFileOptions file = options_.file;
  for (const Gap& gap : gaps) {
    if (!gap.is_loss && !gap.concerns_time) continue;
    file.description = fmt::format("{} [{}: {}]", file.description.value_or("(none)"),
                                   gap.is_loss ? "incomplete" : "warning", gap.text);
  }
  try {
    const std::string used =
        outputs_.write(name, write_massif(profile, profile.processes.front(), file));
    names_written_.insert(used);
    if (used != name) warn(name, "a newer run has taken it, so this run's profile is in " + used);
  } catch (const Error& error) {
    warn(process_name(profile.processes.front().command, pid), error.what());
  }
}

void Profiler::note_program_ended() {
  if (was_program_recorded_) return;
  Profile profile{.subject = options_.rules.subject};
  profile.time_units = {options_.rules.time_unit};
  profile.processes.push_back(HeapAccount(options_.rules).into_process());
  profile.processes.front().command = options_.launch.command;
  // A child's profile under the same name is worth more than this one.
  names_just_written_ = names_written_;
  write_file(profile, first_pid_, file_name_for(options_.out_file, first_pid_),
             {{"the program could not be recorded", true}});
}

void Profiler::warn(const std::string& who, const std::string& what) {
  ++warnings_.try_emplace(what, Affected{who}).first->second.count;
}

std::vector<std::string> Profiler::take_messages() {
  const auto and_more = [](std::size_t count) {
    return count == 1 ? "" : fmt::format(" and {} more", count - 1);
  };
  std::vector<std::string> lines;
  for (const auto& [what, affected] : std::exchange(warnings_, {})) {
    lines.push_back(
        fmt::format("warning: {}{}: {}", affected.first, and_more(affected.count), what));
  }
  for (const ProcessTable::Unrecorded& unrecorded :
       collector_.process_table().unrecorded_programs()) {
    if (unrecorded_told_.insert(unrecorded.text).second)
      lines.push_back("warning: " + unrecorded.text);
  }
  const std::set<std::string> names = std::exchange(names_written_, {});
  if (!options_.is_quiet && !names.empty()) {
    const std::string programs = file_name_for(options_.out_file, first_pid_);
    lines.push_back(fmt::format("wrote {}{}", names.contains(programs) ? programs : *names.begin(),
                                and_more(names.size())));
  }
  std::ranges::transform(lines, lines.begin(), printable);
  return lines;
}

}  // namespace cairn::massif
