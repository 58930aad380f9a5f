#pragma once

#include <functional>

#include "record/scan/raw_scan.h"

namespace cairn {

// Makes the scan's sites, with their live amounts, and renumbers the blocks' sites to match.
void count_sites(std::span<ledger::ListedBlock> blocks, RawScan& raw);

using FindLink = std::function<RawScan::Link(Node from, Node block)>;

// Adds what is lost, and the roots and groups. The graph loses its edges.
void find_owners(HeapGraph& graph, const FindLink& find_link, RawScan& raw);

}  // namespace cairn
