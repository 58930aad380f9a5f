#include "record/massif/followed_process.h"

#include <algorithm>
#include <array>

#include "record/ledger_reader/logged_events.h"

namespace cairn::massif {

FollowedProcess::FollowedProcess(LedgerReader& ledger, Symbolizer& symbolizer,
                                 const Options& options, std::optional<ForkState> inherited,
                                 OnFork on_fork)
    : ledger_(ledger),
      options_(options),
      on_fork_(std::move(on_fork)),
      stacks_(ledger, symbolizer, options),
      state_(inherited ? std::move(*inherited)
                       : ForkState{HeapAccount(options.rules), ledger.header().start_nanoseconds}),
      start_microseconds_(microseconds_at(ledger.header().start_nanoseconds)) {
  if (!inherited && ledger.header().forked_from != 0) {
    damage_ = "nothing is counted, as the record of its parent ends before the fork";
  }
}

template <class Step>
void FollowedProcess::unless_damaged(const Step& step) {
  if (damage_) return;
  try {
    step();
  } catch (const DamagedLedger& damage) {
    damage_ =
        fmt::format("counting stopped early, as it wrote over cairn's memory: {}", damage.what());
  }
}

void FollowedProcess::read_journal() {
  ledger_.refresh();
  const std::uint32_t written = ledger_.header().journal_written;
  if (written == events_read_) return;
  unless_damaged([&] {
    if (written - events_read_ > ledger::kJournalEntries) throw DamagedLedger("heap calls");
    std::array<ledger::JournalEntry, 2048> chunk;  // Small enough to stay in the cache.
    for (std::uint32_t next = events_read_; next != written;) {
      const std::uint32_t slot = next % ledger::kJournalEntries;
      const auto count = std::min<std::uint32_t>({written - next, ledger::kJournalEntries - slot,
                                                  static_cast<std::uint32_t>(chunk.size())});
      const std::span events(chunk.data(), count);
      ledger_.read_into<ledger::JournalEntry>(ledger::kJournal, slot, events);
      apply(events);
      next += count;
    }
  });
  ledger_.signal(&ledger::Header::journal_read, events_read_ = written);
}

// The journal has the ledger's rows, but the account passes from parent to child.
std::uint32_t FollowedProcess::add_site_in(std::uint32_t row) {
  const std::uint32_t site = stacks_.site_in(row);
  // The recorder has thread-local variables, and so takes up a slot in each thread's table.
  constexpr std::uint8_t kSlotBytes = 2 * sizeof(void*);
  state_.account.treat_site(site, {!options_.counts_heap || stacks_.is_ignored(site),
                                   stacks_.is_tls_table(site) ? kSlotBytes : std::uint8_t{0}});
  sites_by_row_.resize(std::max<std::size_t>(sites_by_row_.size(), row + 1), kUnknownSite);
  return sites_by_row_[row] = site;
}

void FollowedProcess::apply(std::span<ledger::JournalEntry> events) {
  for (ledger::JournalEntry& entry : events) {
    if (entry.kind != ledger::JournalEntry::of_event) continue;
    const std::uint32_t row = entry.event.site;
    const bool is_known = row < sites_by_row_.size() && sites_by_row_[row] != kUnknownSite;
    entry.event.site = is_known ? sites_by_row_[row] : add_site_in(row);
  }
  for (;;) {
    const std::size_t applied = state_.account.apply(events, start_microseconds_);
    if (applied == events.size()) return;
    on_fork_(events[applied].child_ledger, state_);
    events = events.subspan(applied + 1);
  }
}

void FollowedProcess::apply_backlog() {
  ledger_.refresh();
  // Logs are emptied at every tick, so these events are no later than the last one seen.
  const bool is_counting = ledger_.header().clock.is_counting != 0;
  std::vector<ledger::JournalEntry> events;
  for (const auto& [stamp, event] : LoggedEvents(ledger_).in_order(Destination::journal)) {
    events.push_back({.kind = ledger::JournalEntry::of_event,
                      .instructions = is_counting ? stamp : 0,
                      .event = event});
  }
  apply(events);
}

// The runtimes cannot safely free their own blocks after _exit, or while other threads run. Massif
// shows those frees all the same, and for a program that frees nothing else they make the peak.
void FollowedProcess::release_runtime_blocks() {
  const ledger::Settings& settings = options_.launch.settings;
  HeapAccount& account = state_.account;
  const auto release_each = [&](bool (SiteStacks::*is_released)(std::uint32_t)) {
    for (std::uint32_t site = 0; site < account.site_count(); ++site) {
      if (account.holds_blocks(site) && (stacks_.*is_released)(site)) account.release_site(site);
    }
  };
  if (settings.free_libcxx_at_exit) release_each(&SiteStacks::is_libcxx_pool);
  if (settings.free_libc_at_exit) release_each(&SiteStacks::is_stream_buffer);
}

void FollowedProcess::add_stacks(Process& process) {
  for (const Snapshot& snapshot : process.timeline) {
    for (const Holding& holding : snapshot.changes) {
      StackId& stack = process.sites[holding.site].stack;
      if (stack != StackId::empty) continue;
      try {
        stack = stacks_.stack_of(static_cast<std::uint32_t>(holding.site));
      } catch (const DamagedLedger& damage) {
        stack = stacks_.unknown_stack();
        if (!damage_) damage_ = fmt::format("it wrote over cairn's memory: {}", damage.what());
      }
    }
  }
}

Profile FollowedProcess::finish(Ending ending, std::uint64_t end_nanoseconds) {
  read_journal();
  unless_damaged([&] { apply_backlog(); });
  if (ledger_.header().clock.stop_reason != ledger::ClockStopReason::none) {
    state_.account.note_clock_stopped();
  }
  if (ending.kind != Ending::Kind::exited) {
    state_.account.take_closing_snapshot(microseconds_at(end_nanoseconds));
  } else if (options_.rules.subject == Subject::heap_blocks) {
    unless_damaged([&] { release_runtime_blocks(); });
  }
  stacks_.profile().time_units = {state_.account.time_unit()};
  Process process = std::move(state_.account).into_process();
  add_stacks(process);
  Profile profile = std::move(stacks_.profile());
  profile.processes.push_back(std::move(process));
  return profile;
}

std::vector<Gap> FollowedProcess::gaps() const {
  std::vector<Gap> gaps = gaps_of(ledger_.header(), options_.launch.settings);
  if (damage_) gaps.push_back({*damage_, true});
  return gaps;
}

std::uint64_t FollowedProcess::microseconds_at(std::uint64_t nanoseconds) const {
  return (nanoseconds - std::min(nanoseconds, state_.origin_nanoseconds)) / 1000;
}

}  // namespace cairn::massif
