#pragma once

#include <optional>

#include "record/scan/heap_graph.h"
#include "record/scan/memory_map.h"

namespace cairn {

// Gives a graph, which has its blocks, its roots and edges. Any aligned word that points into a
// block counts. Throws an Error if the copy cannot be read.
void find_pointers(const CopiedProcess& copy, const MemoryMap& map, HeapGraph& graph);

// Where, near the start of `holder`, the first pointer to a block is.
std::optional<std::uint64_t> offset_of_pointer(const CopiedProcess& copy, RemoteRange holder,
                                               const ledger::ListedBlock& block);

}  // namespace cairn
