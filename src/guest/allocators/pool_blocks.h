#pragma once

#include <utility>

#include "guest/allocators/pool_table.h"
#include "guest/allocators/pools.h"
#include "guest/base/mutex.h"

// The process's table of blocks in pools, for the files that record changes to it.
namespace cairn::guest {

// Events are recorded under this, so that a fork finds the table and the books alike.
inline constinit Mutex pools_mutex;
inline constinit PoolTable pool_table;

struct ChangingPools {
  Doing doing{Activity::in_recorder};
  Locked locked{pools_mutex};
};

inline std::uintptr_t key_of(Pool pool) { return static_cast<std::uintptr_t>(pool); }

inline ledger::Event event_of(ledger::Event::Kind kind, std::uintptr_t address, Block block) {
  return {0, address, block.size, block.site, kind};
}

// The caller of the following holds a ChangingPools.

// Records the free of any block that the new one replaces, but not the allocation. False if
// recording has stopped.
bool add_to_table(Pool pool, std::uintptr_t address, Block block);
// Records the free. False if there is no such block.
bool release_from_table(Pool pool, std::uintptr_t address);

// Calls `visit(address)` for each block. It may remove that block, or add others.
template <class Visit>
void for_each_block_in(Pool pool, const Visit& visit) {
  for (std::uintptr_t next = pool_table.next_in(key_of(pool)); next != 0;) {
    visit(std::exchange(next, pool_table.next_in(key_of(pool), next)));
  }
}

}  // namespace cairn::guest
