#pragma once

#include <span>

#include "record/scan/memory_map.h"
#include "record/scan/raw_scan.h"

namespace cairn {

// Adds the sites' resident bytes and, as far as `raw.scan.pages` says, the pages' users and the
// arenas. The blocks have the scan's own site numbers.
void measure_residency(std::span<const ledger::ListedBlock> blocks, const MemoryMap& map,
                       RawScan& raw);

}  // namespace cairn
