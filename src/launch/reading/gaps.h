#pragma once

#include <string>
#include <vector>

#include "ledger/header.h"

namespace cairn {

struct Gap {
  std::string text;            // A clause about one process, as in "recording stopped early".
  bool is_loss = false;        // The totals are wrong, not just their breakdown.
  bool concerns_time = false;  // The axis is not what was asked for.
};

std::string describe(ledger::Trouble trouble);

// What the recorder in a process knows that it did not see.
std::vector<Gap> gaps_of(const ledger::Header& header, const ledger::Settings& settings);

}  // namespace cairn
