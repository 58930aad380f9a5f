#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "record/massif/followed_process.h"
#include "record/session/collector.h"

namespace cairn::massif {

// Follows every process of a launch, and writes each one's massif.out when it ends.
class Profiler : private Follower {
 public:
  Profiler(const Options& options, Launch& launch);

  Collector& collector() { return collector_; }

  // Call it when the program has ended. If that was never recorded, it gets a file that says so.
  void note_program_ended();

  // The lines for the user that have come up since the last call.
  std::vector<std::string> take_messages();

 private:
  struct Affected {
    std::string first;
    std::size_t count = 0;
  };

  void poll(LedgerReader& ledger) override;
  void finish(LedgerReader& ledger, Ending ending, std::uint64_t end_nanoseconds) override;
  void discard(const LedgerReader& ledger) override;

  FollowedProcess& process_of(LedgerReader& ledger);
  bool is_program(const LedgerReader& ledger) const;
  std::string take_file_name(const LedgerReader& ledger);
  std::vector<std::string> command_of(const LedgerReader& ledger);
  void write_file(const Profile& profile, std::uint32_t pid, const std::string& name,
                  const std::vector<Gap>& gaps);
  void warn_of_lost_names(const std::string& who, Profile& profile);
  void warn(const std::string& who, const std::string& what);

  const Options& options_;
  RunOutputs& outputs_;
  std::uint32_t first_pid_;
  std::uint32_t launcher_pid_;
  Symbolizer symbolizer_;
  Collector collector_;

  // By the number of the ledger.
  std::map<std::uint32_t, FollowedProcess> processes_;
  std::map<std::uint32_t, ForkState> fork_states_;
  std::map<std::uint32_t, std::vector<std::string>> commands_;

  bool was_program_recorded_ = false;
  bool is_programs_name_taken_ = false;
  std::map<std::uint32_t, std::uint32_t> files_by_pid_;  // How many names each has given.
  std::set<std::string> names_just_written_;
  std::set<std::string> names_written_;
  std::map<std::string, Affected> warnings_;
  std::set<std::string> unrecorded_told_;
};

}  // namespace cairn::massif
