#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "record/ledger_reader/gaps.h"
#include "record/massif/heap_account.h"
#include "record/massif/site_stacks.h"

namespace cairn::massif {

// What the child of a fork starts from.
struct ForkState {
  HeapAccount account;
  std::uint64_t origin_nanoseconds;  // When the clock was at 0.
};

// Reads one ledger's journal into an account. Damage ends the account, and never the reading: the
// process waits when its journal is full.
class FollowedProcess {
 public:
  using OnFork = std::function<void(std::uint32_t child_ledger, ForkState)>;

  // The child of a fork is not counted at all without what it `inherited`.
  FollowedProcess(LedgerReader& ledger, Symbolizer& symbolizer, const Options& options,
                  std::optional<ForkState> inherited, OnFork on_fork);

  void read_journal();

  // Once the process has ended: a profile that holds it alone, without its command.
  Profile finish(Ending ending, std::uint64_t end_nanoseconds);

  std::vector<Gap> gaps() const;

 private:
  static constexpr std::uint32_t kUnknownSite = UINT32_MAX;

  void apply(std::span<ledger::JournalEntry> events);
  std::uint32_t add_site_in(std::uint32_t row);
  void apply_backlog();
  void release_runtime_blocks();
  void add_stacks(Process& process);
  std::uint64_t microseconds_at(std::uint64_t nanoseconds) const;
  template <class Step>
  void unless_damaged(const Step& step);

  LedgerReader& ledger_;
  const Options& options_;
  OnFork on_fork_;
  SiteStacks stacks_;
  ForkState state_;
  std::uint64_t start_microseconds_;
  std::vector<std::uint32_t> sites_by_row_;
  std::uint32_t events_read_ = 0;
  std::optional<std::string> damage_;
};

}  // namespace cairn::massif
