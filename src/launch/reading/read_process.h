#pragma once

#include <string>
#include <vector>

#include "launch/reading/code_importer.h"
#include "profile/process.h"

namespace cairn {

// A ledger as a process, whose stacks go into `code`. Its ending and start are left to the caller.
// The timeline gets a last snapshot at `end_nanoseconds`. Throws DamagedLedger.
Process read_process(LedgerReader& ledger, SharedCode& code, bool is_running,
                     std::uint64_t end_nanoseconds);

}  // namespace cairn
