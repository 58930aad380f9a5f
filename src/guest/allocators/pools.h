#pragma once

#include <cstddef>
#include <cstdint>

#include "guest/recorder/record.h"

// Blocks that the shadow cannot hold, since they may lie anywhere, even inside other blocks. No
// byte counts twice: a block stops counting once another is carved out of it.
namespace cairn::guest {

// A program's own pools are known by addresses. These cannot be among them.
enum class Pool : std::uintptr_t {
  client_requests = (std::uintptr_t{1} << 63) - 1,
  shadow,  // Not a pool: where the heap's blocks are. From here on, the recorder sees every free.
  operator_new,
};

// A pool for an allocator that is private to a library, or that came too late for the shadow to
// make room for small blocks. The caller is the only thread, or has the loader's lock.
Pool new_private_pool();

// Until some object is found that may have pools, the heap's blocks need no watching.
inline constinit bool may_have_pools = false;
void expect_pools();
void register_pool_fork_handlers();
// When the ledger starts empty.
void forget_pools();

void expect_chunk(std::size_t size);
// Stops counting the block that holds this one. False if none does.
bool withdraw_chunk_around(Pool pool, void* block);
void withdraw_heap_block_if_around(std::uintptr_t heap_block, void* block);

void record_watched_block(void* block, std::size_t size, Anchor anchor);

[[gnu::always_inline]] inline void record_heap_block(void* block, std::size_t size, Anchor anchor) {
  if (may_have_pools) [[unlikely]] {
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

}  // namespace cairn::guest
