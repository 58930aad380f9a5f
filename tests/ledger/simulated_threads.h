#pragma once

#include <memory>
#include <vector>

#include "ledger/batch.h"
#include "record/ledger_reader/ledger_copy.h"

namespace cairn::ledger {

// A ledger in memory, with one log for each of some threads that the caller plays.
class SimulatedThreads {
 public:
  SimulatedThreads(std::size_t threads, std::uint32_t sites) : logs_(threads), scratch_(threads) {
    tables.header().allocator = Allocator::glibc;
    for (std::uint32_t site = 0; site < sites; ++site) tables.append(kSites, Site{});
    aggregator.start(tables);
  }

  void log(std::size_t thread, std::uint64_t stamp, const Event& event) {
    logs_[thread].events.push_back({stamp, event});
  }
  std::size_t logged_by(std::size_t thread) const { return logs_[thread].events.size(); }

  // The threads' own part of the work. `has_summary(thread)` says which of them do it.
  template <class HasSummary>
  void seal(const HasSummary& has_summary) {
    backlogs_.clear();
    for (std::uint32_t thread = 0; thread < logs_.size(); ++thread) {
      auto& [row, events, summary] = logs_[thread];
      if (events.empty()) continue;
      row = {};
      const bool is_summarized = has_summary(thread);
      if (is_summarized) summary->write(events, Allocator::glibc);
      backlogs_.push_back({events.data(), events.data() + events.size(),
                           is_summarized ? summary.get() : nullptr, &row, thread + 1});
    }
  }

  // The serial part, in either way. Each leaves the logs empty.
  void count_by_plan(bool may_skip) {
    planner.plan(tables.header(), backlogs_, scratch_.data(), UINT64_MAX, may_skip);
    finish_batch(std::span(backlogs_), tables, aggregator);
    for (ThreadLog& each : logs_) each.events.clear();
  }
  void count_in_order() {
    merge_in_order(backlogs_, [&](const Backlog& backlog, const LoggedEvent& logged) {
      note_applying(tables, backlog, logged.event.site);
      aggregator.apply(tables, logged.event);
    });
    for (ThreadLog& each : logs_) each.events.clear();
  }

  MemoryTables tables;
  Aggregator aggregator;
  BatchPlanner planner;

 private:
  struct ThreadLog {
    Log row{};
    std::vector<LoggedEvent> events;
    std::unique_ptr<LogSummary> summary = std::make_unique<LogSummary>();
  };

  std::vector<ThreadLog> logs_;
  std::vector<Backlog> backlogs_;
  std::vector<Backlog> scratch_;
};

}  // namespace cairn::ledger
