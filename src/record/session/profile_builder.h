#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "record/ledger_reader/code_importer.h"
#include "record/ledger_reader/ledger_copy.h"
#include "record/ledger_reader/read_process.h"
#include "record/scan/scanner.h"
#include "record/session/arguments/argument_filter.h"
#include "record/session/collector.h"
#include "record/session/ended_ledgers.h"
#include "record/session/process_table.h"
#include "record/symbols/symbolizer.h"

namespace cairn {

// Gathers the processes of a recording into one profile. Of very many, it keeps the largest.
class ProfileBuilder : public Follower {
 public:
  // The folder has the ledgers' notes.
  ProfileBuilder(const ledger::Settings& settings, std::filesystem::path folder,
                 bool will_be_copied = false);
  ProfileBuilder(const ProfileBuilder& other);
  ProfileBuilder& operator=(const ProfileBuilder&) = delete;

  // Processes then get their scans. It must outlive this.
  void use_scanner(Scanner& scanner) { scanner_ = &scanner; }

  void poll(LedgerReader& ledger) override;
  void finish(LedgerReader& ledger, Ending ending, std::uint64_t end_nanoseconds) override;

  // For processes whose ledgers there was no room to keep.
  void note_left_out(std::uint64_t processes) { left_out_ += processes; }
  // A process that still runs is then no cause for a warning.
  void mark_as_snapshot() { is_snapshot_ = true; }
  bool is_empty() const { return gathered_.empty(); }

  // The profile, with names. `command` stands in if no process was recorded. The builder is spent.
  Profile build(const ProcessTable& process_table, Symbolizer& symbolizer,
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
    std::shared_ptr<const NumberedHoldings> shared;
    std::vector<RawScan> scans;  // What those of the process are completed from.
  };

  std::shared_ptr<const NumberedHoldings> shared_holdings_of(LedgerReader& ledger);
  std::vector<RawScan> add_scans(LedgerReader& ledger, Process& process);
  std::uint64_t bytes_of_shared_holdings();
  void gather(std::uint32_t number, Gathered gathered);
  void note_gap(const std::string& who, const std::string& gap, bool is_loss);
  void add_warnings(const ProcessTable& process_table);

  ledger::Settings settings_;
  std::filesystem::path folder_;
  ArgumentFilter arguments_{folder_};
  Profile profile_;
  SharedCode code_{profile_};
  std::map<std::uint32_t, Gathered> gathered_;  // By the number of the ledger.
  std::map<std::uint32_t, std::weak_ptr<const NumberedHoldings>> shared_;  // Likewise.
  // The next child probably has these too, even if this one is not kept.
  std::shared_ptr<const NumberedHoldings> latest_shared_;
  KeepLargest kept_;
  std::uint64_t left_out_ = 0;
  bool has_forks_ = false;
  bool is_snapshot_ = false;
  Scanner* scanner_ = nullptr;
  std::map<std::string, Affected> gaps_;
};

}  // namespace cairn
