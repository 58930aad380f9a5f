#pragma once

#include <filesystem>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "record/scan/copied_process.h"
#include "record/scan/loaded_data.h"
#include "record/scan/raw_scan.h"

namespace cairn {

// Makes the scans of a recording's processes, and keeps them until a profile is built. No failure
// is thrown: it becomes a scan that says why.
class Scanner {
 public:
  Scanner(const ledger::Settings& settings, std::filesystem::path folder, Symbolizer& symbolizer)
      : settings_(settings), folder_(std::move(folder)), data_(symbolizer) {}

  // Answers the process, if it has asked for a scan.
  void poll(LedgerReader& ledger);
  void scan_now(LedgerReader& ledger);

  // Completes the process's scans. Unless it is running, they are then forgotten here.
  std::vector<RawScan> scans_of(const LedgerReader& ledger, Ending ending);

 private:
  struct Copy {
    std::unique_ptr<CopiedProcess> process;
    std::vector<LoadedData> modules;
    std::uint64_t made_nanoseconds = 0;
  };

  // Of each kind, only the newest is kept.
  struct Scans {
    std::optional<Copy> unread_peak;
    std::optional<RawScan> peak;
    std::optional<RawScan> last;
    std::uint64_t peak_bytes = 0;
  };

  // One copy is read in the background, so that the recording's clock keeps ticking.
  struct Job {
    std::uint32_t ledger;
    Copy copy;
    std::future<RawScan> result;
  };

  void answer(LedgerReader& ledger, Scan::Point point);
  RawScan read(CopiedProcess& copy, Scan::Point point);
  void read_peak(std::uint32_t ledger);
  void start_job(std::uint32_t ledger, std::optional<Copy>& copy);
  void finish_job();
  void read_java_graphs(const LedgerReader& ledger, bool is_running, Scans& scans) const;

  ledger::Settings settings_;
  std::filesystem::path folder_;
  LoadedDataFinder data_;
  std::map<std::uint32_t, Scans> scans_;  // By the number of the ledger.
  std::optional<Job> job_;
};

}  // namespace cairn
