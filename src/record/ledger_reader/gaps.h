#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include "ledger/header.h"
#include "ledger/recordability.h"
#include "ledger/session.h"
#include "record/ledger_reader/ledger_reader.h"

namespace cairn {

struct Gap {
  std::string text;            // A clause about one process, as in "recording stopped early".
  bool is_loss = false;        // The totals are wrong, not just their breakdown.
  bool concerns_time = false;  // The axis is not what was asked for.
};

std::string describe(ledger::StopReason stop_reason);

// What the recorder in a process knows that it did not see.
std::vector<Gap> gaps_of(const ledger::Header& header, const ledger::Settings& settings);

// Why a program that is not recordable leaves no ledger, as in "it is statically linked".
std::string why_unrecorded(ledger::Recordability recordability);

// What a JVM's agent has warned of, and what its ending leaves open. Throws DamagedLedger.
std::vector<Gap> java_gaps_of(const LedgerReader& ledger, bool is_running);

}  // namespace cairn
