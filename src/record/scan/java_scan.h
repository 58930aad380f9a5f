#pragma once

#include <filesystem>
#include <optional>

#include "record/scan/raw_scan.h"

namespace cairn {

// From the graph that a JVM has written into the recording's folder. Nothing if there is none.
std::optional<RawScan> scan_java_graph(const std::filesystem::path& folder, std::uint32_t ledger,
                                       Scan::Point point);

}  // namespace cairn
