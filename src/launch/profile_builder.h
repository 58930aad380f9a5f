#pragma once

#include <map>
#include <string>
#include <vector>

#include "launch/arguments/argument_filter.h"
#include "launch/census.h"
#include "launch/follower.h"
#include "launch/jvm/java_reader.h"
#include "launch/keep_largest.h"
#include "launch/reading/code_importer.h"
#include "symbols/symbolizer.h"

namespace cairn {

// Gathers the processes of a recording into one profile. Of very many, it keeps the largest.
class ProfileBuilder : public Follower {
 public:
  // The folder has the ledgers' notes.
  ProfileBuilder(const ledger::Settings& settings, std::filesystem::path folder);
  ProfileBuilder(const ProfileBuilder& other);
  ProfileBuilder& operator=(const ProfileBuilder&) = delete;

  void finish(LedgerReader& ledger, Ending ending, std::uint64_t end_nanoseconds) override;

  // For processes whose ledgers there was no room to keep.
  void note_left_out(std::uint64_t processes) { left_out_ += processes; }
  bool is_empty() const { return gathered_.empty(); }

  // The profile, with names. `command` stands in if no process was recorded. The builder is spent.
  Profile build(const Census& census, Symbolizer& symbolizer,
                const std::vector<std::string>& command);

 private:
  // One warning serves all the processes that have the same gap.
  struct Affected {
    std::string first;
    std::size_t count = 0;
  };

  struct Gathered {
    Process process;
    std::uint64_t start_nanoseconds;
  };

  void gather(std::uint32_t number, Gathered gathered);
  void note_gap(const std::string& who, const std::string& gap, bool is_loss);
  void add_warnings(const Census& census);

  ledger::Settings settings_;
  std::filesystem::path folder_;
  ArgumentFilter arguments_{folder_};
  Profile profile_;
  SharedCode code_{profile_};
  std::optional<JavaReader> java_;
  std::map<std::uint32_t, Gathered> gathered_;  // By the number of the ledger.
  KeepLargest kept_{512 << 20, 16};
  std::uint64_t left_out_ = 0;
  std::map<std::string, Affected> gaps_;
};

}  // namespace cairn
