#pragma once

#include <vector>

#include "launch/reading/ledger_reader.h"

namespace cairn {

// A ledger's counters and whole timeline, in its own numbering of sites. The last point is the
// present, or the end.
struct RawBooks {
  struct Totals {
    ledger::Count allocated;
    std::uint64_t short_lived_blocks;
  };
  std::vector<Totals> sites;
  std::vector<ledger::Point> points;
  std::vector<ledger::Change> changes;
};

// Closes the open interval and applies the logged events, as the process would have. If it has
// ended, however suddenly, the result is exact. If it is running, sites are read one after another.
RawBooks read_books(LedgerReader& ledger, bool is_running);

}  // namespace cairn
