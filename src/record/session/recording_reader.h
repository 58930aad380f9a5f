#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "record/ledger_reader/ledger_reader.h"
#include "record/session/profile_builder.h"
#include "record/symbols/symbolizer.h"

namespace cairn {

// Reads a recording's folder from outside: while its launcher is at work, or after that was
// killed. It changes nothing there, and trusts nothing.
class RecordingReader {
 public:
  // Throws unless the folder, or a link to it, is a recording of this version's.
  explicit RecordingReader(const std::filesystem::path& folder);

  // The recording that a process is a part of, or launched. Throws if there is none.
  static RecordingReader of_process(std::uint32_t pid);
  static bool is_recording(const std::filesystem::path& folder);

  // It leads there for as long as this lives.
  const std::filesystem::path& folder() const { return folder_; }
  const NameOptions& name_options() const { return name_options_; }
  bool has_launcher() const;
  bool was_launched_by(std::uint32_t pid) const;

  // The ledgers that are in use now.
  std::vector<LedgerReader> running() const;

  // Every process so far, or one alone. Throws if none can be read.
  Profile read_all(Symbolizer& symbolizer) const;
  // The same, after a scan of the running process of that pid or, if there is none, of them all.
  Profile scan_and_read_all(Symbolizer& symbolizer, std::uint32_t pid) const;
  Profile read_one(LedgerReader& ledger, Symbolizer& symbolizer) const;

 private:
  void read_session();
  Profile read_all(Symbolizer& symbolizer, ProfileBuilder& builder) const;
  void add_process(LedgerReader& ledger, const ProcessTable& process_table,
                   ProfileBuilder& builder) const;

  Descriptor descriptor_;
  std::filesystem::path folder_;
  std::string name_;
  NameOptions name_options_;
  std::unique_ptr<ledger::Session> session_;  // A copy.
};

}  // namespace cairn
