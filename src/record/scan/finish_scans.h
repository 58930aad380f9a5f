#pragma once

#include <span>

#include "record/scan/raw_scan.h"
#include "record/symbols/symbolizer.h"

namespace cairn {

// Completes the scans of a profile whose frames and sites have their names and types. `raws` has
// one for each of those scans, in the order of the processes.
void finish_scans(Profile& profile, std::span<const RawScan* const> raws, Symbolizer& symbolizer);

// Gives each scanned site that has no type that of its stack's sites.
void type_scanned_sites(Profile& profile);

}  // namespace cairn
