#pragma once

#include <vector>

#include "record/scan/heap_graph.h"
#include "record/scan/reachability.h"

namespace cairn {

// By node: the nearest one that every owning path to it goes through. That is kNoNode for a root, a
// lost block, and a block that several roots lead to. It frees the graph's edges, to make room.
std::vector<Node> find_dominators(HeapGraph& graph, const Reachability& reachability);

}  // namespace cairn
