#pragma once

#include <vector>

#include "record/ledger_reader/ledger_copy.h"

namespace cairn {

// If the process was killed in the middle of an event, the event can be in the journal and not yet
// in its site, or the reverse.
enum class Destination : std::uint8_t { sites, journal };

// A copy of what is still in the threads' logs. Every site in it is checked. Throws DamagedLedger.
class LoggedEvents {
 public:
  explicit LoggedEvents(const LedgerReader& ledger);

  // If the process was killed while it applied a batch out of order, does the rest in this copy of
  // its ledger.
  void finish_batch(MemoryTables& tables);

  // The events that have not reached `destination`, in order.
  std::vector<ledger::LoggedEvent> in_order(Destination destination) const;
  // The date of the newest.
  std::uint64_t microseconds() const;

 private:
  struct Copy {
    ledger::Log log;
    std::uint32_t number;                     // From 1.
    std::vector<ledger::LoggedEvent> events;  // From the log's start.
    std::vector<ledger::LogSummary> summary;  // One or none.
  };

  void add(const ledger::Log& log, std::uint32_t number);
  bool was_being_applied(const Copy& copy) const;

  const LedgerReader& ledger_;
  ledger::Applying applying_;
  std::vector<Copy> logs_;
};

}  // namespace cairn
