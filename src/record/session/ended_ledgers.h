#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include "record/ledger_reader/ledger_reader.h"

namespace cairn {

// Chooses which processes to drop, so that a server that forks for ever takes bounded room. Those
// with the smallest peak go first, and of equals the newest.
class KeepLargest {
 public:
  static constexpr std::size_t kMostProcesses = 2000;

  // `least` processes are kept whatever they cost.
  KeepLargest(std::uint64_t most_bytes, std::size_t least)
      : most_bytes_(most_bytes), least_(least) {}

  void add(std::uint32_t number, std::uint64_t peak_bytes, std::uint64_t cost_bytes) {
    kept_.insert({peak_bytes, ~number, cost_bytes});
    bytes_ += cost_bytes;
  }

  // The next one to drop, if there are too many.
  std::optional<std::uint32_t> take_surplus() {
    if (kept_.size() <= least_ || (kept_.size() <= kMostProcesses && bytes_ <= most_bytes_)) {
      return std::nullopt;
    }
    const Kept smallest = kept_.extract(kept_.begin()).value();
    bytes_ -= smallest.cost_bytes;
    ++dropped_;
    return ~smallest.seniority;
  }

  std::uint64_t dropped() const { return dropped_; }

 private:
  struct Kept {
    std::uint64_t peak_bytes;
    std::uint32_t seniority;
    std::uint64_t cost_bytes;
    auto operator<=>(const Kept&) const = default;
  };

  std::uint64_t most_bytes_;
  std::size_t least_;
  std::set<Kept> kept_;
  std::uint64_t bytes_ = 0;
  std::uint64_t dropped_ = 0;
};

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
