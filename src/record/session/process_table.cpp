#include "record/session/process_table.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "record/ledger_reader/gaps.h"
#include "record/session/recording_folder.h"

namespace cairn {
namespace {

using Program = ledger::ExitReport::Program;

Ending ending_from(int wait_status) {
  return WIFSIGNALED(wait_status) ? Ending{Ending::Kind::killed, WTERMSIG(wait_status)}
                                  : Ending{Ending::Kind::exited, WEXITSTATUS(wait_status)};
}

bool process_exists(std::uint32_t pid) {
  return ::kill(static_cast<pid_t>(pid & 0x7fffffff), 0) == 0 || errno == EPERM;
}

}  // namespace

ProcessTable ProcessTable::of_copy(const ledger::Session& session) {
  ProcessTable process_table;
  process_table.is_of_copy_ = true;
  // Once the ring has wrapped, the lack of a notice proves nothing.
  if (session.notices_written <= session.notices.size()) {
    process_table.take_settings(session.settings, session.first_pid);
  }
  for (const ledger::Notice& notice : NoticeReader().read(session)) process_table.take(notice);
  return process_table;
}

void ProcessTable::take_settings(const ledger::Settings& settings, std::uint32_t first_pid) {
  settings_ = settings;
  first_pid_ = first_pid;
}

void ProcessTable::read_notices(ledger::Session& session) {
  for (const ledger::Notice& notice : notices_.read(session)) take(notice);
  notices_.acknowledge(session);
  ask_kernel();
  std::erase_if(making_own_calls_, [&](std::uint32_t pid) {
    for (const std::uint32_t child : children_of(pid)) note_unattended(child);
    return !process_exists(pid);
  });
}

void ProcessTable::ask_kernel() {
  for (const ProcessWatch::Ended& ended : watch_.take_ended()) {
    if (const std::uint32_t parent = histories_[ended.pid].parent_pid; parent != 0) {
      histories_[parent].uncounted_children.insert(ended.pid);
    }
    note_ending(ended.pid, monotonic_nanoseconds(), ending_from(ended.wait_status), ended.state);
  }
}

void ProcessTable::take(const ledger::Notice& notice) {
  using Kind = ledger::Notice::Kind;
  std::string program(notice.program.data(),
                      ::strnlen(notice.program.data(), notice.program.size()));
  if (notice.kind == Kind::started) {
    expect(notice.pid, notice.nanoseconds, program,
           static_cast<ledger::Recordability>(notice.value));
  } else if (notice.kind == Kind::not_started) {
    Facts& facts = histories_[notice.pid].facts;
    const auto attempt =
        std::ranges::find(facts.rbegin(), facts.rend(), Fact::Kind::starting, &Fact::kind);
    if (attempt != facts.rend()) facts.erase(std::next(attempt).base());
  } else if (notice.kind == Kind::unrecorded) {
    add(notice.pid, {.kind = Fact::Kind::unrecorded,
                     .nanoseconds = notice.nanoseconds,
                     .program = std::move(program),
                     .stop_reason = static_cast<ledger::StopReason>(notice.value)});
  } else if (notice.kind == Kind::has_trait) {
    take_trait(notice, program);
  } else if (notice.kind == Kind::exiting || notice.kind == Kind::reaped) {
    take_end(notice, std::move(program));
  } else if (notice.kind == Kind::unattended && !is_of_copy_) {
    note_unattended(notice.pid);
  }
}

void ProcessTable::take_trait(const ledger::Notice& notice, const std::string& program) {
  const auto trait = static_cast<ledger::ProgramTrait>(notice.value);
  if (trait == ledger::ProgramTrait::unhooked) {
    return count(forgotten_, notice.pid, program,
                 "was not followed: libc's code could not be patched (is writable code denied?), "
                 "so programs that it started may be missing");
  }
  History& history = histories_[notice.pid];
  history.marked_nanoseconds = notice.nanoseconds;
  history.makes_own_calls = trait == ledger::ProgramTrait::own_system_calls;
  if (trait == ledger::ProgramTrait::sanitized) {
    history.is_sanitized = true;
  } else if (settings_.follow_forks && settings_.follow_execs) {
    making_own_calls_.insert(notice.pid);
  }
}

void ProcessTable::take_end(const ledger::Notice& notice, std::string program) {
  const Ending ending = ending_from(static_cast<int>(notice.value));
  History& history = histories_[notice.pid];
  std::uint64_t& parents_sum = histories_[notice.report.parent_pid].known_childrens_faults;
  if (notice.kind == ledger::Notice::Kind::reaped) {
    histories_[notice.report.parent_pid].uncounted_children.erase(notice.pid);
    parents_sum += notice.report.faults -
                   std::min(std::exchange(history.claimed_faults, 0), notice.report.faults);
    return note_ending(notice.pid, notice.nanoseconds, ending, {std::move(program), notice.report});
  }
  constexpr std::uint64_t kFaultsWhileExiting = 6;
  history.claimed_faults = notice.report.faults + kFaultsWhileExiting;
  parents_sum += history.claimed_faults;
  add(notice.pid, {.kind = Fact::Kind::exiting,
                   .nanoseconds = notice.nanoseconds,
                   .program = std::move(program),
                   .ending = ending,
                   .report = notice.report});
}

void ProcessTable::note_unattended(std::uint32_t pid) {
  if (const Facts& facts = histories_[pid].facts; !facts.empty()) {
    if (!facts.back().is_end()) watch_.add(pid);
    return;
  }
  const std::optional<ProcessState> state = inspect_process(pid);
  if (!state || state->has_other_pid || !watch_.add(pid)) return;
  if (expects_programs_in(pid) && state->report.program == Program::unmarked) {
    add(pid, {.kind = Fact::Kind::starting,
              .nanoseconds = monotonic_nanoseconds(),
              .program = state->name,
              .recordability = ledger::Recordability::unannounced,
              .is_guess = true});
  }
}

void ProcessTable::add(std::uint32_t pid, Fact fact) {
  Facts& facts = histories_[pid].facts;
  if (fact.kind != Fact::Kind::ended) {
    std::erase_if(facts, [](const Fact& known) { return known.is_guess; });
  }
  if (fact.is_end()) {
    watch_.remove(pid);
    has_new_endings_ = true;
  }
  const auto place = std::ranges::upper_bound(facts, fact.nanoseconds, {}, &Fact::nanoseconds);
  facts.insert(place, std::move(fact));
}

void ProcessTable::expect(std::uint32_t pid, std::uint64_t nanoseconds, std::string program,
                          ledger::Recordability recordability) {
  add(pid, {Fact::Kind::starting, nanoseconds, std::move(program), recordability});
}

void ProcessTable::note_ledger(const ledger::Header& header, std::uint64_t nanoseconds) {
  const std::uint32_t pid = header.pid;
  const std::uint32_t parent_pid = header.parent_pid;
  add(pid, {.kind = Fact::Kind::ledger,
            .nanoseconds = nanoseconds,
            .is_forked = header.forked_from != 0});
  histories_[pid].parent_pid = parent_pid;
  if (header.forked_from != 0)
    histories_[pid].makes_own_calls = histories_[parent_pid].makes_own_calls;
  histories_[parent_pid].has_recorded_child = true;
  if (is_of_copy_ || histories_[pid].facts.back().is_end()) return;
  // The first process of a run is cairn's child, and that of an attach is older than cairn.
  if (pid != first_pid_) watch_.add(pid);
  if (pid == first_pid_ && settings_.is_attached) watch_.add(pid, ProcessWatch::Age::any);
}

bool ProcessTable::note_release(std::uint32_t pid, std::uint64_t start,
                                const ledger::Header& header) {
  History& history = histories_[pid];
  const auto next = std::ranges::upper_bound(history.facts, start, {}, &Fact::nanoseconds);
  if (next != history.facts.begin()) std::prev(next)->never_executed = header.is_executing == 0;
  if (header.is_detached != 0) return true;
  if (header.has_exited != 0) {
    // Under a seccomp filter, its notice may lack its pid.
    if (next == history.facts.end() || next->kind != Fact::Kind::exiting) {
      const Ending ending{Ending::Kind::exited, static_cast<int>(header.exit_status & 0xff)};
      add(pid, {.kind = Fact::Kind::exiting, .nanoseconds = start + 1, .ending = ending});
    }
    return true;
  }
  if (next != history.facts.end() || (!watch_.has(pid) && pid != first_pid_)) return true;

  const std::optional<ProcessState> state = inspect_process(pid);
  if (state && !state->is_exiting && header.stop_reason == ledger::StopReason::none) {
    expect(pid, start + 1, state->name,
           settings_.is_attached ? ledger::Recordability::unwanted
                                 : ledger::Recordability::unannounced);
    return true;
  }
  ask_kernel();
  // The end of a pid namespace's first process, for one, waits for others.
  constexpr std::uint64_t kTimeoutNanoseconds = 1'000'000'000;
  const std::uint64_t now = monotonic_nanoseconds();
  if (history.released_nanoseconds < start) history.released_nanoseconds = now;
  return !watch_.has(pid) || now - history.released_nanoseconds > kTimeoutNanoseconds;
}

void ProcessTable::note_ending(std::uint32_t pid, std::uint64_t nanoseconds, Ending ending,
                               const ProcessState& last_state) {
  // Both its parent and the kernel may tell of it.
  Facts& facts = histories_[pid].facts;
  if (!facts.empty() && facts.back().kind == Fact::Kind::ended && facts.back().ending == ending) {
    if (last_state.report.program == Program::unknown) return;
    facts.pop_back();
  }
  add(pid, {.kind = Fact::Kind::ended,
            .nanoseconds = nanoseconds,
            .program = last_state.name,
            .ending = ending,
            .report = last_state.report});
}

Ending ProcessTable::ending_of(std::uint32_t pid, std::uint64_t nanoseconds) const {
  const auto history = histories_.find(pid);
  if (history == histories_.end()) return {};
  const Facts& facts = history->second.facts;
  const auto next = std::ranges::upper_bound(facts, nanoseconds, {}, &Fact::nanoseconds);
  if (next == facts.end()) return {};
  // Processes in different pid namespaces can have the same pid, and so share a history.
  const bool is_others_exec = next->kind == Fact::Kind::starting && !settings_.is_attached &&
                              next->recordability != ledger::Recordability::unannounced &&
                              next != facts.begin() && next[-1].never_executed;
  if (next->is_forked || is_others_exec) return {};
  return next->is_end() && raw_exec_before(pid, history->second, next) != RawExec::certain
             ? next->ending
             : Ending{Ending::Kind::replaced};
}

std::string ProcessTable::program_of(std::uint32_t pid, std::uint64_t nanoseconds) const {
  const auto history = histories_.find(pid);
  if (history == histories_.end()) return {};
  const std::vector<Fact>& facts = history->second.facts;
  const auto next = std::ranges::lower_bound(facts, nanoseconds, {}, &Fact::nanoseconds);
  if (next == facts.begin()) return {};
  const Fact& fact = *std::prev(next);
  const bool may_be_cut = fact.program.size() + 1 == sizeof(ledger::Notice::program);
  const bool is_start =
      fact.kind == Fact::Kind::starting && fact.recordability == ledger::Recordability::recordable;
  return is_start && !may_be_cut ? fact.program : "";
}

bool ProcessTable::awaits_a_program(std::uint64_t now_nanoseconds) const {
  constexpr std::uint64_t kTimeoutNanoseconds = 5'000'000'000;
  return std::ranges::any_of(histories_, [&](const auto& entry) {
    const std::vector<Fact>& facts = entry.second.facts;
    return !facts.empty() && facts.back().kind == Fact::Kind::starting &&
           (ledger::tolerates_preload(facts.back().recordability) ||
            facts.back().recordability == ledger::Recordability::unannounced) &&
           now_nanoseconds - facts.back().nanoseconds < kTimeoutNanoseconds &&
           process_exists(entry.first);
  });
}

bool ProcessTable::expects_programs_in(std::uint32_t pid) const {
  return !settings_.jvm && settings_.follow_execs && (settings_.follow_forks || pid == first_pid_);
}

// Whether a process that ended without libc's _exit had executed a program that nobody announced.
ProcessTable::RawExec ProcessTable::raw_exec_before(std::uint32_t pid, const History& history,
                                                    Facts::const_iterator end) const {
  const Program program = end->report.program;
  if (end->kind != Fact::Kind::ended || !expects_programs_in(pid) || program == Program::parents) {
    return RawExec::none;
  }
  // A signal is reason enough to miss _exit.
  const RawExec if_unproven =
      end->ending.kind == Ending::Kind::killed ? RawExec::none : RawExec::possible;
  const auto begin = history.facts.begin();
  if (end == begin || end[-1].kind == Fact::Kind::ended) {
    return program == Program::unknown ? if_unproven : RawExec::certain;
  }
  const auto last = std::prev(end);
  if (last->kind != Fact::Kind::ledger) return RawExec::none;
  if (program == Program::unknown) return if_unproven;
  if (last->is_forked) return RawExec::certain;
  if (program == Program::marked) return RawExec::none;
  const bool was_marked = history.marked_nanoseconds > (last == begin ? 0 : last[-1].nanoseconds);
  return was_marked ? RawExec::certain : if_unproven;
}

// Whether a process reaped children that neither it nor they told of.
bool ProcessTable::has_unknown_children(const History& history, Facts::const_iterator end) {
  // Fewer page faults than it takes to start a program. Go, for one, tries out clone with a child
  // that exits.
  constexpr std::uint64_t kNegligibleFaults = 10;
  if (end == history.facts.begin() || history.is_sanitized || !history.uncounted_children.empty())
    return false;
  const bool passes_for_whole =
      end[-1].kind == Fact::Kind::ledger ||
      (ledger::is_static(end[-1].recordability) && history.has_recorded_child);
  return passes_for_whole &&
         end->report.childrens_faults > history.known_childrens_faults + kNegligibleFaults;
}

std::optional<std::string> ProcessTable::hidden_loss(std::uint32_t pid, const History& history,
                                                     Facts::const_iterator end) const {
  const RawExec raw_exec = raw_exec_before(pid, history, end);
  if (raw_exec == RawExec::certain) {
    return "was not recorded: " + why_unrecorded(ledger::Recordability::unannounced);
  }
  if (raw_exec == RawExec::possible) {
    return "ended without calling libc, and may have run another program by a raw system call";
  }
  if (settings_.follow_forks && expects_programs_in(pid) && has_unknown_children(history, end)) {
    return "started and reaped a child by raw system calls, which was not recorded, or not to its "
           "end";
  }
  return std::nullopt;
}

void ProcessTable::count(Groups& groups, std::uint32_t pid, const std::string& program,
                         const std::string& text, bool is_loss) {
  Group& group =
      groups.try_emplace({program.empty() ? "a process" : program, text}, Group{pid}).first->second;
  ++group.count;
  group.is_loss |= is_loss;
}

void ProcessTable::add_unrecorded(std::uint32_t pid, const History& history, Groups& groups) const {
  for (auto fact = history.facts.begin(); fact != history.facts.end(); ++fact) {
    const bool is_explained =
        std::next(fact) != history.facts.end() && (std::next(fact)->kind == Fact::Kind::ledger ||
                                                   std::next(fact)->kind == Fact::Kind::unrecorded);
    const bool is_excused =
        fact->recordability == ledger::Recordability::unwanted ||
        (is_of_copy_ && fact->recordability == ledger::Recordability::recordable);
    if (fact->kind == Fact::Kind::unrecorded) {
      count(groups, pid, fact->program, "was not recorded: " + describe(fact->stop_reason));
    } else if (fact->kind == Fact::Kind::starting && !is_explained && !is_excused) {
      count(groups, pid, fact->program, "was not recorded: " + why_unrecorded(fact->recordability),
            !ledger::is_static(fact->recordability) || !history.has_recorded_child);
    } else if (fact->is_end()) {
      if (const auto text = hidden_loss(pid, history, fact)) {
        count(groups, pid, fact->program, *text);
      }
    }
  }
  // Before Linux 6.15, an orphan that init reaps at once leaves no trace of how it ended.
  if (history.makes_own_calls && expects_programs_in(pid) && !history.facts.empty() &&
      history.facts.back().never_executed) {
    count(groups, pid, "", "ended unseen, and may have run another program by a raw system call");
  }
}

void ProcessTable::forget_the_settled(std::uint64_t now_nanoseconds) {
  constexpr std::uint64_t kRecentNanoseconds = 5'000'000'000;
  if (histories_.size() < 2 * histories_kept_) return;
  std::erase_if(histories_, [&](const auto& entry) {
    const auto& [pid, history] = entry;
    if (history.facts.empty()) return true;
    const Fact& last = history.facts.back();
    if (now_nanoseconds - last.nanoseconds < kRecentNanoseconds ||
        (last.kind != Fact::Kind::ended && process_exists(pid))) {
      return false;
    }
    add_unrecorded(pid, history, forgotten_);
    return true;
  });
  histories_kept_ = std::max(histories_kept_, histories_.size());
}

std::vector<ProcessTable::Unrecorded> ProcessTable::unrecorded_programs() const {
  Groups groups = forgotten_;
  for (const auto& [pid, history] : histories_) add_unrecorded(pid, history, groups);

  std::vector<Unrecorded> lines;
  for (const auto& [what, group] : groups) {
    const std::string others = group.count == 1 ? "" : fmt::format(" and {} more", group.count - 1);
    lines.push_back(
        {fmt::format("{} (pid {}{}) {}", what.first, group.first_pid, others, what.second),
         group.is_loss});
  }
  if (notices_.has_lost_any() && !is_of_copy_) {
    lines.push_back(
        {"cairn cannot tell whether all processes were recorded: they started faster than it "
         "could follow, or one wrote over cairn's memory",
         true});
  }
  return lines;
}

}  // namespace cairn
