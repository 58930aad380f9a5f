#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "record/scan/copied_process.h"
#include "record/scan/heap_graph.h"
#include "record/scan/loaded_data.h"

namespace cairn {

// Memory whose words, outside any block, are roots.
struct RootRegion : RemoteRange {
  Root root;
  std::uint32_t doubts = 0;
  // For a module's data, where each variable is a root of its own.
  const LoadedData* data = nullptr;
  // It keeps its argument and result, but owns only its table of thread-locals, which it points
  // into.
  bool is_of_ended_thread = false;
};

// One piece of an arena of glibc's.
struct ArenaHeap : RemoteRange {
  std::uint64_t arena = 0;  // The arena's address, or 0 for the main one.
  bool has_top = false;     // It ends with the chunk from which the arena grows.
};

// What each part of a copy's memory is to a scan. Each list is by rising address.
struct MemoryMap {
  std::vector<RootRegion> roots;
  std::vector<ArenaHeap> heaps;
  std::vector<RemoteRange> written;
  std::vector<RemoteRange> resident;
};

// With `is_heap_a_root`, the allocator's memory is among the roots, for the blocks in it that are
// not listed.
MemoryMap map_memory(const CopiedProcess& copy, std::span<const LoadedData> modules,
                     std::span<const ledger::ListedBlock> blocks, bool is_heap_a_root);

}  // namespace cairn
