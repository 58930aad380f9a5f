#pragma once

#include <string>
#include <vector>

#include "profile/process.h"
#include "record/ledger_reader/code_importer.h"

namespace cairn {

// A ledger as a process, whose stacks go into `code`. Its ending and start are left to the caller.
// The timeline gets a last snapshot at `end_nanoseconds`. Throws DamagedLedger.
Process read_process(LedgerReader& ledger, SharedCode& code, bool is_running,
                     std::uint64_t end_nanoseconds);

}  // namespace cairn
