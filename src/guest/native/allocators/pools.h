#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include "guest/base/mutex.h"
#include "guest/native/allocators/chunk_index.h"
#include "guest/native/allocators/pool_table.h"
#include "guest/native/recorder/record.h"

namespace cairn::guest {

// Pools track blocks that the shadow cannot hold, since they may lie anywhere, even inside other
// blocks. No byte counts twice: a block stops counting once another is carved out of it.

// A program's own pools are known by addresses. These cannot be among them.
enum class Pool : std::uintptr_t {
  client_requests = (std::uintptr_t{1} << 63) - 1,
  // Not a pool, but the key of the heap's own blocks. For this value and those after it, the
  // recorder sees every free.
  shadow,
  operator_new,
};

// A pool for an allocator that is private to a library, or that came too late for the shadow to
// make room for small blocks. The caller is the only thread, or has the loader's lock.
Pool new_private_pool();

// The blocks of all pools. The child of a fork keeps them, if it has its parent's ledger.
struct Pools {
  // Until some object is found that may have pools, the heap's blocks need no watching.
  bool are_expected = false;
  // Events are recorded under this, so that a fork finds the table and the ledger alike.
  Mutex mutex;
  PoolTable table;
  ChunkIndex chunks;
  std::uintptr_t private_count = 0;
};
inline constinit Pools pools;

void expect_pools();
void register_pool_fork_handlers();
// When the ledger starts empty.
void forget_pools();
// When no thread is in the recorder.
void release_pools();
// In the child of a fork, for which no handler held the mutex: whether another thread had it.
bool were_pools_changing();

void expect_chunk(std::size_t size);
// Stops counting the block that holds this one. False if none does.
bool withdraw_chunk_around(Pool pool, void* block);
void withdraw_heap_block_if_around(std::uintptr_t heap_block, void* block);

void record_watched_block(void* block, std::size_t size, Anchor anchor);

[[gnu::always_inline]] inline void record_heap_block(void* block, std::size_t size, Anchor anchor) {
  if (pools.are_expected) [[unlikely]] {
    return record_watched_block(block, size, anchor);
  }
  record_allocation(block, size, anchor);
}

// As in record.h, for any pool. `record_free_in` says whether the pool had the block.
void record_allocation_in(Pool pool, void* block, std::size_t size, Anchor anchor);
bool record_free_in(Pool pool, void* block);
Block begin_resize_in(Pool pool, void* old_block);
void finish_resize_in(Pool pool, void* old_block, Block old, void* block, std::size_t size,
                      Anchor anchor);
void cancel_resize_in(Pool pool, void* old_block, Block old);
void record_clearing(Pool pool);
// Frees the blocks whose memory has gone, as it does with a plug-in that is unloaded.
void record_unmapped_blocks(Pool pool);
bool has_block(Pool pool, void* block);

struct ChangingPools {
  ScopedActivity scope{Activity::in_recorder};
  UninterruptedLock locked{pools.mutex};
};

inline std::uintptr_t key_of(Pool pool) { return static_cast<std::uintptr_t>(pool); }

// The caller of the following holds a ChangingPools.

// Records the free of any block that the new one replaces, but not the allocation. False if
// recording has stopped.
bool add_to_table(Pool pool, std::uintptr_t address, Block block);
// Records the free. False if there is no such block.
bool release_from_table(Pool pool, std::uintptr_t address);

// Calls `visit(address)` for each block. It may remove that block, or add others.
template <class Visit>
void for_each_block_in(Pool pool, const Visit& visit) {
  for (std::uintptr_t next = pools.table.next_in(key_of(pool)); next != 0;) {
    visit(std::exchange(next, pools.table.next_in(key_of(pool), next)));
  }
}

}  // namespace cairn::guest
