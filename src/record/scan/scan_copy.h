#pragma once

#include <span>

#include "record/scan/copied_process.h"
#include "record/scan/loaded_data.h"
#include "record/scan/raw_scan.h"

namespace cairn {

// The whole scan of one copy. Any thread may call it. If it fails, the result says why.
RawScan scan_copy(CopiedProcess& copy, std::span<const LoadedData> modules, Scan::Point point,
                  bool is_attached);

}  // namespace cairn
