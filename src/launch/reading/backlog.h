#pragma once

#include <vector>

#include "launch/reading/ledger_reader.h"

namespace cairn {

// An event can be in one of these and not yet in the other, if the process was killed just then.
enum class Destination { books, journal };

// The events that are still in the threads' logs, in order. Their sites are checked.
std::vector<ledger::Event> read_backlog(const LedgerReader& ledger, Destination destination);

}  // namespace cairn
