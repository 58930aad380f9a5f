#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ledger/prospect.h"
#include "ledger/session.h"
#include "profile/process.h"

namespace cairn {

// What is known about the tree's processes apart from their books: which programs were about to
// start, which of those never did record, and how each process ended.
class Census {
 public:
  // From the notices that a copy of a session still holds. A program that left no ledger there
  // need not have gone unrecorded, so only those count whose cause is known.
  static Census of_copy(const ledger::Session& session);

  // Takes in the notices that processes have posted since the last call.
  void read_notices(const ledger::Session& session);

  void expect(std::uint32_t pid, std::uint64_t nanoseconds, std::string program,
              ledger::Prospect prospect);
  void note_ledger(std::uint32_t pid, std::uint32_t parent_pid, std::uint64_t nanoseconds);
  void note_ending(std::uint32_t pid, std::uint64_t nanoseconds, Ending ending);

  // How the program ended whose ledger began then. Its kind is unknown if nobody has said.
  Ending ending_of(std::uint32_t pid, std::uint64_t nanoseconds) const;

  // The path that was executed to start that program. Empty if it is not known whole.
  std::string program_of(std::uint32_t pid, std::uint64_t nanoseconds) const;

  // Whether a program has just been started and may yet make a ledger.
  bool awaits_a_program(std::uint64_t now_nanoseconds) const;

  struct Absence {
    std::string text;
    bool is_loss;  // It was more than a launcher of programs that were recorded.
  };
  // The programs that left no ledger, a line for each program and cause.
  std::vector<Absence> absences() const;

  // Once there are many, forgets processes with no recent news, except in the absences.
  void forget_the_settled(std::uint64_t now_nanoseconds);

 private:
  struct Fact {
    enum class Kind : std::uint8_t { starting, ledger, unrecorded, ended };
    Kind kind;
    std::uint64_t nanoseconds;
    std::string program;
    ledger::Prospect prospect{};
    ledger::Trouble trouble{};
    Ending ending;
  };
  struct History {
    std::vector<Fact> facts;  // In order of time. A pid may be used again.
    bool has_recorded_child = false;
  };

  struct Group {
    std::uint32_t first_pid;
    std::size_t count = 0;
    bool is_loss = false;
  };
  using Groups = std::map<std::pair<std::string, std::string>, Group>;  // By program and cause.

  void add_absences(std::uint32_t pid, const History& history, Groups& groups) const;
  void take(const ledger::Notice& notice);
  void add(std::uint32_t pid, Fact fact);

  std::map<std::uint32_t, History> histories_;
  Groups forgotten_;
  std::size_t histories_kept_ = 2048;
  bool is_of_copy_ = false;
  std::uint32_t notices_read_ = 0;
  std::uint64_t notices_lost_ = 0;
};

}  // namespace cairn
