#pragma once

#include <map>
#include <string>
#include <vector>

#include "launch/census.h"
#include "launch/follower.h"
#include "launch/reading/code_importer.h"
#include "symbols/symbolizer.h"

namespace cairn {

// Gathers the processes of a recording into one profile.
class ProfileBuilder : public Follower {
 public:
  explicit ProfileBuilder(const ledger::Settings& settings);
  ProfileBuilder(const ProfileBuilder& other);
  ProfileBuilder& operator=(const ProfileBuilder&) = delete;

  void finish(LedgerReader& ledger, Ending ending, std::uint64_t end_nanoseconds) override;

  // The profile, with names. `command` stands in if no process was recorded. The builder is spent.
  Profile build(const Census& census, Symbolizer& symbolizer,
                const std::vector<std::string>& command);

 private:
  // One warning serves all the processes that have the same gap.
  struct Affected {
    std::string first;
    std::size_t count = 0;
  };

  void note_gap(const std::string& who, const std::string& gap, bool is_loss);
  void add_warnings(const Census& census);

  ledger::Settings settings_;
  Profile profile_;
  SharedCode code_{profile_};
  std::vector<std::uint64_t> starts_;  // Of each process, in nanoseconds.
  std::map<std::string, Affected> gaps_;
};

}  // namespace cairn
