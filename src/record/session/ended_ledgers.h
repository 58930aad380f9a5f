#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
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

  // The next one to drop, if there are too many. `shared_bytes` is the cost of what they share.
  std::optional<std::uint32_t> take_surplus(std::uint64_t shared_bytes) {
    if (kept_.size() <= least_ ||
        (kept_.size() <= kMostProcesses && bytes_ + shared_bytes <= most_bytes_)) {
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
// killed: up to 256 MiB of them, or an eighth of the free space if that is less. A forked child's
// ledger has sources, which stay as long as it does: its ancestors' ledgers, and shared holdings.
class EndedLedgers {
 public:
  explicit EndedLedgers(std::filesystem::path recording);

  // How many there was no room for.
  static std::uint64_t dropped_from(const std::filesystem::path& recording);

  // Call this for every new ledger, and one of the next two once it is no longer in use.
  void note_sources(const LedgerReader& ledger);
  void keep(const LedgerReader& ledger);
  void drop(const LedgerReader& ledger) { drop(ledger.number(), ""); }

  bool has(std::uint32_t number) const;

 private:
  struct Source {
    std::size_t users = 0;
    std::optional<std::uint64_t> bytes;  // Once it is kept only for them.
  };

  void drop(std::uint32_t number, const std::filesystem::path& subfolder);

  std::filesystem::path recording_;
  KeepLargest kept_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> sources_of_;
  std::map<std::uint32_t, Source> sources_;
  std::uint64_t source_bytes_ = 0;
};

}  // namespace cairn
