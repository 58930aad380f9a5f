#include "launch/census.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "launch/program.h"
#include "launch/reading/gaps.h"
#include "ledger/shared_word.h"

namespace cairn {

Census Census::of_copy(const ledger::Session& session) {
  Census census;
  census.is_of_copy_ = true;
  const auto capacity = static_cast<std::uint32_t>(session.notices.size());
  for (std::uint32_t next = session.notices_written - capacity; next != session.notices_written;
       ++next) {
    const ledger::Notice& notice = session.notices[next % capacity];
    if (notice.serial == next + 1) census.take(notice);
  }
  return census;
}

void Census::read_notices(const ledger::Session& session) {
  const auto capacity = static_cast<std::uint32_t>(session.notices.size());
  const std::uint32_t written = ledger::load(session.notices_written);
  if (written - notices_read_ > capacity) {
    notices_lost_ += written - notices_read_ - capacity;
    notices_read_ = written - capacity;
  }
  for (; notices_read_ != written; ++notices_read_) {
    const ledger::Notice& notice = session.notices[notices_read_ % capacity];
    // Its writer may have been preempted, or killed.
    for (int tries = 0; tries < 200 && ledger::load(notice.serial) != notices_read_ + 1; ++tries) {
      if (written - notices_read_ > capacity / 2) break;
      ::usleep(100);
    }
    if (ledger::load(notice.serial) == notices_read_ + 1) take(notice);
  }
}

void Census::take(const ledger::Notice& notice) {
  using Kind = ledger::Notice::Kind;
  std::string program(notice.program.data(),
                      ::strnlen(notice.program.data(), notice.program.size()));
  if (notice.kind == Kind::started) {
    expect(notice.pid, notice.nanoseconds, program, static_cast<ledger::Prospect>(notice.value));
  } else if (notice.kind == Kind::not_started) {
    std::vector<Fact>& facts = histories_[notice.pid].facts;
    const auto attempt =
        std::ranges::find(facts.rbegin(), facts.rend(), Fact::Kind::starting, &Fact::kind);
    if (attempt != facts.rend()) facts.erase(std::next(attempt).base());
  } else if (notice.kind == Kind::unrecorded) {
    add(notice.pid, {.kind = Fact::Kind::unrecorded,
                     .nanoseconds = notice.nanoseconds,
                     .program = std::move(program),
                     .trouble = static_cast<ledger::Trouble>(notice.value)});
  } else if (notice.kind == Kind::killed) {
    note_ending(notice.pid, notice.nanoseconds,
                {Ending::Kind::killed, static_cast<int>(notice.value % 128)});
  }
}

void Census::add(std::uint32_t pid, Fact fact) {
  std::vector<Fact>& facts = histories_[pid].facts;
  const auto place = std::ranges::upper_bound(facts, fact.nanoseconds, {}, &Fact::nanoseconds);
  facts.insert(place, std::move(fact));
}

void Census::expect(std::uint32_t pid, std::uint64_t nanoseconds, std::string program,
                    ledger::Prospect prospect) {
  add(pid, {Fact::Kind::starting, nanoseconds, std::move(program), prospect});
}

void Census::note_ledger(std::uint32_t pid, std::uint32_t parent_pid, std::uint64_t nanoseconds) {
  add(pid, {Fact::Kind::ledger, nanoseconds});
  histories_[parent_pid].has_recorded_child = true;
}

void Census::note_ending(std::uint32_t pid, std::uint64_t nanoseconds, Ending ending) {
  add(pid, {.kind = Fact::Kind::ended, .nanoseconds = nanoseconds, .ending = ending});
}

Ending Census::ending_of(std::uint32_t pid, std::uint64_t nanoseconds) const {
  const auto history = histories_.find(pid);
  if (history == histories_.end()) return {};
  const std::vector<Fact>& facts = history->second.facts;
  const auto next = std::ranges::upper_bound(facts, nanoseconds, {}, &Fact::nanoseconds);
  if (next == facts.end()) return {};
  return next->kind == Fact::Kind::ended ? next->ending : Ending{Ending::Kind::replaced};
}

std::string Census::program_of(std::uint32_t pid, std::uint64_t nanoseconds) const {
  const auto history = histories_.find(pid);
  if (history == histories_.end()) return {};
  const std::vector<Fact>& facts = history->second.facts;
  const auto next = std::ranges::lower_bound(facts, nanoseconds, {}, &Fact::nanoseconds);
  if (next == facts.begin()) return {};
  const Fact& fact = *std::prev(next);
  const bool may_be_cut = fact.program.size() + 1 == sizeof(ledger::Notice::program);
  const bool is_start =
      fact.kind == Fact::Kind::starting && fact.prospect == ledger::Prospect::recordable;
  return is_start && !may_be_cut ? fact.program : "";
}

bool Census::awaits_a_program(std::uint64_t now_nanoseconds) const {
  constexpr std::uint64_t kPatienceNanoseconds = 5'000'000'000;
  return std::ranges::any_of(histories_, [&](const auto& entry) {
    const std::vector<Fact>& facts = entry.second.facts;
    return !facts.empty() && facts.back().kind == Fact::Kind::starting &&
           ledger::tolerates_preload(facts.back().prospect) &&
           now_nanoseconds - facts.back().nanoseconds < kPatienceNanoseconds &&
           ::kill(static_cast<pid_t>(entry.first & 0x7fffffff), 0) == 0;
  });
}

void Census::add_absences(std::uint32_t pid, const History& history, Groups& groups) const {
  for (auto fact = history.facts.begin(); fact != history.facts.end(); ++fact) {
    const bool is_explained =
        std::next(fact) != history.facts.end() && (std::next(fact)->kind == Fact::Kind::ledger ||
                                                   std::next(fact)->kind == Fact::Kind::unrecorded);
    const bool is_excused = fact->prospect == ledger::Prospect::unwanted ||
                            (is_of_copy_ && fact->prospect == ledger::Prospect::recordable);
    std::string cause;
    if (fact->kind == Fact::Kind::unrecorded) {
      cause = describe(fact->trouble);
    } else if (fact->kind == Fact::Kind::starting && !is_explained && !is_excused) {
      cause = why_unrecorded(fact->prospect);
    } else {
      continue;
    }
    Group& group = groups.try_emplace({fact->program, cause}, Group{pid}).first->second;
    ++group.count;
    group.is_loss |= fact->prospect != ledger::Prospect::is_static || !history.has_recorded_child;
  }
}

void Census::forget_the_settled(std::uint64_t now_nanoseconds) {
  constexpr std::uint64_t kRecentNanoseconds = 5'000'000'000;
  if (histories_.size() < 2 * histories_kept_) return;
  std::erase_if(histories_, [&](const auto& entry) {
    const auto& [pid, history] = entry;
    if (history.facts.empty()) return true;
    const Fact& last = history.facts.back();
    const bool may_yet_record =
        last.kind == Fact::Kind::starting && ::kill(static_cast<pid_t>(pid & 0x7fffffff), 0) == 0;
    if (may_yet_record || now_nanoseconds - last.nanoseconds < kRecentNanoseconds) return false;
    add_absences(pid, history, forgotten_);
    return true;
  });
  histories_kept_ = std::max(histories_kept_, histories_.size());
}

std::vector<Census::Absence> Census::absences() const {
  Groups groups = forgotten_;
  for (const auto& [pid, history] : histories_) add_absences(pid, history, groups);

  std::vector<Absence> lines;
  for (const auto& [what, group] : groups) {
    const std::string others = group.count == 1 ? "" : fmt::format(" and {} more", group.count - 1);
    lines.push_back({fmt::format("{} (pid {}{}) was not recorded: {}", what.first, group.first_pid,
                                 others, what.second),
                     group.is_loss});
  }
  if (notices_lost_ != 0) {
    lines.push_back({"processes came and went too fast to tell whether all were recorded", false});
  }
  return lines;
}

}  // namespace cairn
