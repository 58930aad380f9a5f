#pragma once

#include <filesystem>

#include "launch/keep_largest.h"
#include "launch/reading/ledger_reader.h"

namespace cairn {

// Keeps the ledgers of processes that have ended, for a snapshot, or in case the launcher is
// killed: up to 256 MiB of them, or an eighth of the free space if that is less.
class EndedLedgers {
 public:
  explicit EndedLedgers(std::filesystem::path recording);

  static std::filesystem::path folder_in(const std::filesystem::path& recording) {
    return recording / "ended";
  }
  // How many there was no room for.
  static std::uint64_t dropped_from(const std::filesystem::path& recording);

  // Moves it out of the recording's own folder.
  void keep(const LedgerReader& ledger);
  bool has(std::uint32_t number) const;

 private:
  std::filesystem::path recording_;
  KeepLargest kept_;
};

}  // namespace cairn
