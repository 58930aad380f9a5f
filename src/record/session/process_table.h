#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ledger/header.h"
#include "ledger/recordability.h"
#include "profile/process.h"
#include "record/session/process_watch.h"

namespace cairn {

// What is known about the tree's processes apart from their ledgers: which programs were about to
// start, which of those were never recorded, and how each process ended.
class ProcessTable {
 public:
  // From the notices that a copy of a session still holds. A program that left no ledger there
  // need not have gone unrecorded, so only those count whose cause is known.
  static ProcessTable of_copy(const ledger::Session& session);

  void take_settings(const ledger::Settings& settings, std::uint32_t first_pid);
  // Takes in what processes have posted since the last call, and what the kernel says of them.
  void read_notices(ledger::Session& session);
  bool take_has_new_endings() { return std::exchange(has_new_endings_, false); }

  void expect(std::uint32_t pid, std::uint64_t nanoseconds, std::string program,
              ledger::Recordability recordability);
  void note_ledger(const ledger::Header& header, std::uint64_t nanoseconds);
  // A program has let go of its ledger. False while its process is exiting: ask again later.
  bool note_release(std::uint32_t pid, std::uint64_t start, const ledger::Header& header);
  void note_ending(std::uint32_t pid, std::uint64_t nanoseconds, Ending ending,
                   const ProcessState& last_state = {});

  // How the program ended whose ledger began then. Its kind is unknown if nobody has said.
  Ending ending_of(std::uint32_t pid, std::uint64_t nanoseconds) const;

  // The path that was executed to start that program. Empty if it is not known whole.
  std::string program_of(std::uint32_t pid, std::uint64_t nanoseconds) const;

  // Whether a program has just been started and may yet make a ledger.
  bool awaits_a_program(std::uint64_t now_nanoseconds) const;

  struct Unrecorded {
    std::string text;
    bool is_loss;  // It was more than a launcher of programs that were recorded.
  };
  // The programs that left no ledger, a line for each program and cause.
  std::vector<Unrecorded> unrecorded_programs() const;

  // Once there are many processes, forgets those with no recent notices, except for
  // `unrecorded_programs`.
  void forget_the_settled(std::uint64_t now_nanoseconds);

 private:
  struct Fact {
    enum class Kind : std::uint8_t { starting, ledger, unrecorded, exiting, ended };
    Kind kind;
    std::uint64_t nanoseconds;
    std::string program;
    ledger::Recordability recordability{};
    ledger::StopReason stop_reason{};
    Ending ending;
    ledger::ExitReport report;
    bool is_guess = false;        // A start, unless the process turns out to have said more itself.
    bool is_forked = false;       // A ledger of a process that had not executed a program.
    bool never_executed = false;  // A ledger whose process let go of it without calling exec.

    bool is_end() const { return kind == Kind::exiting || kind == Kind::ended; }
  };
  using Facts = std::vector<Fact>;
  struct History {
    Facts facts;  // In order of time. A pid may be used again.
    bool has_recorded_child = false;
    bool is_sanitized = false;
    bool makes_own_calls = false;  // Or its parent did, when that forked it.
    // When one of its programs last got a handler for kMarkerSignal.
    std::uint64_t marked_nanoseconds = 0;
    std::uint64_t released_nanoseconds = 0;  // Since when its ending has been awaited.
    // The page faults of its children that are known, and its own part in its parent's sum.
    std::uint64_t known_childrens_faults = 0;
    std::uint64_t claimed_faults = 0;
    std::uint32_t parent_pid = 0;
    std::set<std::uint32_t> uncounted_children;  // Recorded, but their faults are not known.
  };

  enum class RawExec : std::uint8_t { none, possible, certain };

  struct Group {
    std::uint32_t first_pid;
    std::size_t count = 0;
    bool is_loss = false;
  };
  using Groups = std::map<std::pair<std::string, std::string>, Group>;  // By program and cause.

  static void count(Groups& groups, std::uint32_t pid, const std::string& program,
                    const std::string& text, bool is_loss = true);
  void add_unrecorded(std::uint32_t pid, const History& history, Groups& groups) const;
  std::optional<std::string> hidden_loss(std::uint32_t pid, const History& history,
                                         Facts::const_iterator end) const;
  RawExec raw_exec_before(std::uint32_t pid, const History& history,
                          Facts::const_iterator end) const;
  static bool has_unknown_children(const History& history, Facts::const_iterator end);
  bool expects_programs_in(std::uint32_t pid) const;

  void take(const ledger::Notice& notice);
  void take_trait(const ledger::Notice& notice, const std::string& program);
  void take_end(const ledger::Notice& notice, std::string program);
  void ask_kernel();
  void note_unattended(std::uint32_t pid);
  void add(std::uint32_t pid, Fact fact);

  std::map<std::uint32_t, History> histories_;
  Groups forgotten_;
  std::size_t histories_kept_ = 2048;
  bool is_of_copy_ = false;
  bool has_new_endings_ = false;
  ledger::Settings settings_;
  std::uint32_t first_pid_ = 0;
  NoticeReader notices_;
  ProcessWatch watch_;
  std::set<std::uint32_t> making_own_calls_;  // Running, and so perhaps starting children unseen.
};

}  // namespace cairn
