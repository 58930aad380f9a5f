#include "record/ledger_reader/logged_events.h"

#include <algorithm>

#include "ledger/batch.h"

namespace cairn {

using ledger::Log;
using ledger::LoggedEvent;

LoggedEvents::LoggedEvents(const LedgerReader& ledger)
    : ledger_(ledger), applying_(ledger.header().applying) {
  std::uint32_t number = 0;
  std::uint64_t events = 0;
  for (const Log& log : ledger.read_all<Log>(ledger::kLogs)) {
    ++number;
    if (log.state == Log::unused || log.written == log.applied) continue;
    if (log.applied > log.written || log.written > std::min(log.capacity, ledger::kLargeLog) ||
        (events += log.written) > ledger.count<LoggedEvent>(ledger::kLoggedEvents)) {
      throw DamagedLedger("threads");
    }
    add(log, number);
  }
  std::ranges::stable_sort(logs_, {}, [](const Copy& copy) { return copy.log.batch; });
}

void LoggedEvents::add(const Log& log, std::uint32_t number) {
  const std::uint32_t site_count = ledger_.header().rows[ledger::kSites];
  const std::uint64_t first = log.first_event;
  Copy copy{log, number,
            ledger_.read<LoggedEvent>(ledger::kLoggedEvents, first, first + log.written)};
  for (const auto& [stamp, event] : copy.events) {
    if ((event.site == 0) != (event.kind == ledger::Event::stack) || event.site >= site_count) {
      throw DamagedLedger("threads");
    }
  }
  if (!std::ranges::is_sorted(copy.events, {}, &LoggedEvent::stamp)) throw DamagedLedger("threads");
  if (log.sums_applied != 0) {
    ledger::LogSummary& summary = copy.summary.emplace_back();
    ledger_.read_into<LoggedEvent>(
        ledger::kLoggedEvents, first + log.capacity,
        {reinterpret_cast<LoggedEvent*>(&summary), sizeof summary / sizeof(LoggedEvent)});
    const auto is_unknown = [&](const ledger::SiteSum& sum) { return sum.site >= site_count; };
    if (summary.sum_count > summary.sums.size() ||
        std::ranges::any_of(std::span(summary.sums).first(summary.sum_count), is_unknown)) {
      throw DamagedLedger("threads");
    }
  }
  logs_.push_back(std::move(copy));
}

bool LoggedEvents::was_being_applied(const Copy& copy) const {
  return applying_.log == copy.number &&
         applying_.position == copy.log.applied + copy.log.sums_applied;
}

void LoggedEvents::finish_batch(MemoryTables& tables) {
  if (tables.header().batch.step == ledger::BatchPlan::done) return;
  std::vector<ledger::Backlog> backlogs;
  for (Copy& copy : logs_) {
    if (copy.log.batch_end <= copy.log.applied) continue;
    if (copy.log.batch_end > copy.log.written) throw DamagedLedger("threads");
    if (was_being_applied(copy)) {
      if (applying_.site >= tables.sites().size()) throw DamagedLedger("threads");
      ledger::Site& site = tables.sites()[applying_.site];
      site.allocated = applying_.allocated;
      site.freed = applying_.freed;
      site.short_lived_blocks = applying_.short_lived_blocks;
    }
    backlogs.push_back({&copy.events[copy.log.applied], copy.events.data() + copy.log.batch_end,
                        copy.summary.empty() ? nullptr : copy.summary.data(), &copy.log,
                        copy.number});
  }
  ledger::Aggregator aggregator;
  ledger::finish_batch(std::span(backlogs), tables, aggregator);
  applying_ = {};
}

std::vector<LoggedEvent> LoggedEvents::in_order(Destination destination) const {
  const auto has_reached = [&] {
    if (destination == Destination::journal) {
      return ledger_.header().journal_written != applying_.journal_written;
    }
    const auto site = ledger_.read_one<ledger::Site>(ledger::kSites, applying_.site);
    return site.allocated != applying_.allocated || site.freed != applying_.freed;
  };
  std::vector<LoggedEvent> events;
  for (auto next = logs_.begin(); next != logs_.end();) {
    const auto batch_start = std::ssize(events);
    for (const std::uint64_t batch = next->log.batch;
         next != logs_.end() && next->log.batch == batch; ++next) {
      const std::uint32_t first = std::min<std::uint32_t>(
          next->log.applied + (was_being_applied(*next) && has_reached() ? 1 : 0),
          next->log.written);
      events.insert(events.end(), next->events.begin() + first, next->events.end());
    }
    std::ranges::stable_sort(events.begin() + batch_start, events.end(), {}, &LoggedEvent::stamp);
  }
  return events;
}

std::uint64_t LoggedEvents::microseconds() const {
  return logs_.empty() ? 0 : logs_.back().log.microseconds;
}

}  // namespace cairn
