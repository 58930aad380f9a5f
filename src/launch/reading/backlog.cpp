#include "launch/reading/backlog.h"

#include <bit>

namespace cairn {
namespace {

bool got_in(const LedgerReader& ledger, const ledger::Event& event, Destination destination) {
  const ledger::Header& header = ledger.header();
  if (destination == Destination::journal) {
    return header.journal_written != header.applying.journal_written;
  }
  return ledger.read<ledger::Site>(ledger::kSites, event.site, event.site + 1ULL)[0].wear() !=
         header.applying.site_wear;
}

}  // namespace

std::vector<ledger::Event> read_backlog(const LedgerReader& ledger, Destination destination) {
  const ledger::Header& header = ledger.header();
  std::vector<ledger::Event> events;
  std::uint32_t number = 0;
  for (const ledger::Log& log : ledger.read_all<ledger::Log>(ledger::kLogs)) {
    ++number;
    if (log.written == log.applied) continue;
    if (!std::has_single_bit(log.capacity) || log.written - log.applied > log.capacity ||
        events.size() + (log.written - log.applied) >
            ledger.count<ledger::Event>(ledger::kLoggedEvents)) {
      throw DamagedLedger("threads");
    }
    const std::vector<ledger::Event> ring = ledger.read<ledger::Event>(
        ledger::kLoggedEvents, log.first_event, std::uint64_t{log.first_event} + log.capacity);
    for (std::uint64_t next = log.applied; next != log.written; ++next) {
      const ledger::Event& event = ring[next & (log.capacity - 1)];
      if ((event.site == 0) != (event.kind == ledger::Event::stack) ||
          event.site >= header.rows[ledger::kSites]) {
        throw DamagedLedger("threads");
      }
      const bool was_being_applied =
          header.applying.log == number && header.applying.position == next;
      if (!was_being_applied || !got_in(ledger, event, destination)) events.push_back(event);
    }
  }
  std::ranges::stable_sort(events, {}, &ledger::Event::time);
  return events;
}

}  // namespace cairn
