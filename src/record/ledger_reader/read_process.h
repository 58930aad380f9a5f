#pragma once

#include <string>
#include <vector>

#include "profile/process.h"
#include "record/ledger_reader/code_importer.h"

namespace cairn {

struct NumberedHoldings {
  SharedHoldings holdings;
  std::vector<std::uint32_t> numbers;  // Of their sites, as the processes know them. Rising.
  std::uint64_t bytes = 0;
};

// Those that a forked child's header names. Throws DamagedLedger.
NumberedHoldings read_shared_holdings(LedgerReader& child, SharedCode& code);

// A ledger as a process, whose stacks go into `code`. Its ending and start are left to the caller.
// The timeline gets a last snapshot at `end_nanoseconds`. Throws DamagedLedger.
Process read_process(LedgerReader& ledger, SharedCode& code, const NumberedHoldings* shared,
                     bool is_running, std::uint64_t end_nanoseconds);

}  // namespace cairn
